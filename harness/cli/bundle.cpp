#include "harness/bundle/create.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/bundle_text.hpp"

namespace clrig::bundle::bundle_command {
namespace {

struct BundleCommand : BundleOptions {
  Flag budget;
  bool json = false;
};

Exit execute(const BundleCommand& command) {
  const Bundle written = create_bundle(
      command, budget_of(command.budget).value_or(std::chrono::minutes(2)),
      [](const Trial& trial) { note(shrink_progress(trial)); }, note);
  if (command.reproducer) {
    note("The bundle holds kernel source and data of your program, from which nothing was removed.");
  } else if (written.what && written.what->command) {
    note("With --reproducer, the bundle would hold the guilty kernel and its data as a C program.");
  }
  print_document(document_of(written, command.out), command.json);
  if (command.json) note(reading_advice(command.out));
  return Exit::ok;
}

void add_options(const Parser& parser, BundleCommand& command) {
  parser.option("run", "", command.run, "A run folder");
  parser.option("--out", "FILE", command.out, "The bundle to write, a .tar.gz file");
  parser.option("--signature", "S", command.signature,
                "The fault, or the start of its signature (default: the run's only one)");
  parser.option("--driver", "NAME", command.driver, "The driver to report, if several have the fault");
  parser.option("--budget", "TIME", command.budget,
                "Time to spend looking for a smaller case that has the fault (default 2m)");
  parser.flag("--no-shrink", command.no_shrink, "Run nothing; take the smallest cell that the run has");
  parser.flag("--trust", command.trust, "Let shrinking run the program that the run names");
  parser.flag("--reproducer", command.reproducer,
              "Run the program that the run names, and pack its guilty kernels, with their source and data, "
              "as C files");
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration("bundle", "Pack one fault of a run for a bug report", add_options);

}  // namespace
}  // namespace clrig::bundle::bundle_command
