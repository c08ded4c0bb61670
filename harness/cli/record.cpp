#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/diff/diff.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/diff_text.hpp"
#include "harness/util/text.hpp"

namespace clrig::record_command {
namespace {

struct RecordCommand : diff::RecordOptions {
  Flag driver;
  std::string file;
  Flag hang_after;
};

Exit execute(RecordCommand command) {
  if (command.driver) command.drivers = {*command.driver};
  command.out = command.file;
  const diff::Recording recording = diff::record_trace(command, hang_limit_of(command.hang_after), note);
  if (!trim(recording.output).empty()) note(trim(recording.output));
  print_document(diff::document_of(recording, command.file));
  if (!recording.has_launches()) throw std::runtime_error("no launch was recorded, so no trace was written");
  return recording.trial.failure ? Exit::finding : Exit::ok;
}

void add_options(const Parser& parser, RecordCommand& command) {
  parser.option("--out", "FILE", command.file, "The trace to write. It holds the program's kernels and data");
  parser.option("--driver", "NAME", command.driver,
                "The driver to record on (default: the system's, with a GPU if it has one)");
  parser.option("--device", "SEL", command.devices,
                "A device's id or part of its name, or cpu or gpu (default: the first)");
  parser.option("--with", "KEY=VALUE", command.with,
                "Say how the program is run or checked, as for run; may be repeated");
  parser.option("--hang-after", "SECONDS", command.hang_after, hang_help);
  parser.program(command.program, "End with -- PROGRAM ARGUMENT..., the program to record.");
}

const RegisterSubcommand registration("record",
                                      "Record a program's kernel launches, with their inputs and results",
                                      add_options);

}  // namespace
}  // namespace clrig::record_command
