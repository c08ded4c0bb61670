#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/compatibility_page.hpp"
#include "harness/results/reader.hpp"

namespace clrig::compatibility_command {
namespace {

struct CompatibilityCommand {
  Words runs;
};

Exit execute(const CompatibilityCommand& command) {
  const auto runs = read_runs(command.runs, Detail::outline);
  emit(as_markdown(compatibility_page(runs, Catalogue::load())));
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<CompatibilityCommand>(app, "compatibility",
                                   "Write a Markdown table of what works on which driver")
      .option("runs", "", &CompatibilityCommand::runs, "Run folders, usually of the plan \"survey\"");
}

const RegisterSubcommand registration("compatibility", define);

}  // namespace
}  // namespace clrig::compatibility_command
