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

void add_options(const Parser& parser, CompatibilityCommand& command) {
  parser.option("runs", "", command.runs, "Run folders, usually of the plan \"survey\"");
}

const RegisterSubcommand registration("compatibility", "Write a Markdown table of what works on which driver",
                                      add_options);

}  // namespace
}  // namespace clrig::compatibility_command
