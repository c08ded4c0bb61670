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

void add_options(const Parser& parser, ListCommand& command) {
  parser.option("scenario", "", command.scenario, "Show this scenario's axes and metrics");
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration("list", "List scenarios, workloads and plans", add_options);

}  // namespace
}  // namespace clrig::list_command
