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
  const Bundle written = create_bundle(command, budget_of(command.budget).value_or(std::chrono::minutes(2)),
                                       [](const Trial& trial) { note(shrink_progress(trial)); });
  print_document(document_of(written, command.out), command.json);
  if (command.json) note(reading_advice(command.out));
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<BundleCommand>(app, "bundle", "Pack one fault of a run for a bug report")
      .option("run", "", &BundleCommand::run, "A run folder")
      .option("--out", "FILE", &BundleCommand::out, "The bundle to write, a .tar.gz file")
      .option("--signature", "S", &BundleCommand::signature,
              "The fault, or the start of its signature (default: the run's only one)")
      .option("--driver", "NAME", &BundleCommand::driver, "The driver to report, if several have the fault")
      .option("--budget", "TIME", &BundleCommand::budget,
              "Time to spend looking for a smaller case that has the fault (default 2m)")
      .flag("--no-shrink", &BundleCommand::no_shrink, "Run nothing; take the smallest cell that the run has")
      .flag("--trust", &BundleCommand::trust, "Let shrinking run the program that the run names")
      .flag("--json", &BundleCommand::json, json_help);
}

const RegisterSubcommand registration("bundle", define);

}  // namespace
}  // namespace clrig::bundle::bundle_command
