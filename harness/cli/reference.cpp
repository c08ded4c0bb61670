#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/manual/manual.hpp"

namespace clrig::reference_command {
namespace {

struct ReferenceCommand {
  bool man = false;
};

Exit execute(const ReferenceCommand& command) {
  const manual::Contents contents{describe_subcommands(), Catalogue::load(), shipped_plans()};
  emit(command.man ? man_page(contents) : as_markdown(reference_page(contents)));
  return Exit::ok;
}

void add_options(const Parser& parser, ReferenceCommand& command) {
  parser.flag("--man", command.man, "Write the man page instead");
}

const RegisterSubcommand registration("reference",
                                      "Write every command, scenario, workload, axis and metric as Markdown",
                                      add_options);

}  // namespace
}  // namespace clrig::reference_command
