#include <fmt/format.h>

#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/results/merge_runs.hpp"
#include "harness/util/text.hpp"

namespace clrig::merge_command {
namespace {

struct MergeCommand {
  Words runs;
  std::string out;
};

Exit execute(const MergeCommand& command) {
  const MergedRun merged = merge_runs(command.runs, command.out);
  for (const auto& line : merged.outstanding) note("Incomplete: " + line);
  print_line(fmt::format("Merged {} from {} on {}.", counted(merged.trials, "trial"),
                         counted(command.runs.size(), "run"), counted(merged.hosts, "host")));
  print_line("Run: " + command.out);
  return Exit::ok;
}

void add_options(const Parser& parser, MergeCommand& command) {
  parser.option("runs", "", command.runs, "Run folders; the first one's first driver is the baseline");
  parser.option("--out", "DIR", command.out, "The folder of the merged run");
}

const RegisterSubcommand registration("merge", "Make one run of several that were made on different hosts",
                                      add_options);

}  // namespace
}  // namespace clrig::merge_command
