#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/listings.hpp"

namespace clrig::list_command {
namespace {

struct ListCommand {
  std::optional<std::string> scenario;
  bool json = false;
};

Exit execute(const ListCommand& command) {
  print_document(catalogue_listing(Catalogue::load(), command.scenario), command.json);
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<ListCommand>(app, "list", "List scenarios, workloads and plans")
      .option("scenario", "", &ListCommand::scenario, "Show this scenario's axes and metrics")
      .flag("--json", &ListCommand::json, json_help);
}

const RegisterSubcommand registration("list", define);

}  // namespace
}  // namespace clrig::list_command
