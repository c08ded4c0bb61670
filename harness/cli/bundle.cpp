#include <fmt/format.h>

#include "harness/bundle/choose.hpp"
#include "harness/bundle/file.hpp"
#include "harness/bundle/privacy.hpp"
#include "harness/bundle/shrink.hpp"
#include "harness/bundle/summary.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/output/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/summaries.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle::bundle_command {
namespace {

struct BundleCommand {
  std::string run;
  std::string out;
  std::optional<std::string> signature;
  std::optional<std::string> driver;
  std::optional<std::string> budget;
  bool no_shrink = false;
  bool trust = false;
  bool json = false;
};

void tell_of(const Trial& trial) {
  const std::string ending = is_failure(trial.outcome) ? trial.failure.value_or(Failure{}).signature
                                                       : std::string(name_of(trial.outcome));
  note(printable(fmt::format("[shrink] {}: {} {}: {}", labelled(trial.driver.name, trial.emulated),
                             trial.scenario, to_text(trial.axes), ending)));
}

Exit execute(const BundleCommand& command) {
  const Seconds budget = budget_of(command.budget).value_or(std::chrono::minutes(2));
  check_free(command.out);
  const Run run = read_run(command.run);
  const auto catalogue = Catalogue::load();
  BundleContents contents = choose_fault(run, {command.signature, command.driver}, catalogue);
  if (!contents.bundle.occurs_in_trial()) {
    contents.bundle.shrinking = "Not shrunk: the fault struck outside a trial.";
  } else if (command.no_shrink) {
    contents.bundle.shrinking = "Not shrunk, as was asked: this is the run's smallest cell with the fault.";
  } else if (contents.bundle.what && contents.bundle.what->command && !command.trust) {
    contents.bundle.shrinking =
        "Not shrunk, since that would run the program that the run names; --trust allows it.";
  } else {
    try_smaller(contents, catalogue, budget, tell_of);
  }

  Private known = private_to(run);
  for (const Driver& driver : read_registry()) known.secrets.add_variables(driver.env);
  const Bundle written = write_bundle(command.out, std::move(contents), std::move(known));
  const std::string advice =
      fmt::format("To read all that it holds: tar -xzOf {}", quoted_words({command.out}));
  if (command.json) {
    Json json = encode(written);
    json["file"] = command.out;
    emit(dump(json, 2) + '\n');
    note(advice);
    return Exit::ok;
  }
  for (const auto& line :
       {labelled(written.signature, written.emulated),
        fmt::format("  in {} of {}, under {}", frequency_of(written), title_of(written), written.driver.name),
        written.shrinking, privacy_note(written), advice, "Bundle: " + command.out})
    print_line(printable(line));
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<BundleCommand>(app, "bundle", "Pack one fault of a run for a bug report")
      .option("run", "", &BundleCommand::run, "A run folder")
      .option("--out", "FILE", &BundleCommand::out, "The bundle to write, a .tar.gz file")
      .option("--signature", "S", &BundleCommand::signature,
              "The fault, or the start of its signature (default: the run's only one)")
      .option("--driver", "NAME", &BundleCommand::driver, "Whose fault, if several drivers have it")
      .option("--budget", "TIME", &BundleCommand::budget, "For trying smaller cells (default 2m)")
      .flag("--no-shrink", &BundleCommand::no_shrink, "Run nothing; take the smallest cell that the run has")
      .flag("--trust", &BundleCommand::trust, "Let shrinking run the program that the run names")
      .flag("--json", &BundleCommand::json, json_help);
}

const RegisterSubcommand registration("bundle", define);

}  // namespace
}  // namespace clrig::bundle::bundle_command
