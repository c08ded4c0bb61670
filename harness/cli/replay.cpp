#include <algorithm>

#include "harness/cli/options.hpp"
#include "harness/os/console.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/bundle_text.hpp"
#include "harness/report/html/report_page.hpp"
#include "harness/report/progress_line.hpp"
#include "harness/util/text.hpp"

namespace clrig::bundle::replay_command {
namespace {

struct ReplayCommand : ReplayOptions {
  bool dry_run = false;
  bool no_report = false;
  bool json = false;
};

bool user_agrees() {
  if (!is_input_terminal() || !terminal_columns()) return false;
  note("Go on only if you trust the sender. Use them? [y/N]");
  const std::string answer(trim(read_typed_line()));
  return answer == "y" || answer == "Y" || answer == "yes";
}

Exit run_replay_command(const ReplayCommand& command, const Catalogue& catalogue) {
  const ReplayPlan plan = plan_replay(command, catalogue);
  if (command.dry_run) {
    print_document(dry_run_of(plan), command.json);
    return Exit::ok;
  }
  note_document(fault_of(plan));
  const auto ask = [&](const ConsentItems& items) {
    note_document(consent_request(items, command.trust));
    return command.trust || user_agrees();
  };
  const ReplayResult result = replay(command, plan, catalogue, ask, terminal_callbacks());
  if (result.run && !command.no_report) try_report({&*result.run, 1}, {});
  print_document(document_of(plan, result), command.json);
  if (result.verdict == ReplayVerdict::could_not_run)
    throw std::runtime_error("the bundle could not be run: " + result.reason);
  return result.verdict == ReplayVerdict::not_reproduced ? Exit::ok : Exit::finding;
}

Exit execute(const ReplayCommand& command) {
  const auto catalogue = Catalogue::load();
  // An error may quote the bundle, so its line breaks are escaped.
  try {
    return run_replay_command(command, catalogue);
  } catch (const UsageError& error) {
    throw UsageError(printable(error.what()));
  } catch (const std::exception& error) {
    throw std::runtime_error(printable(error.what()));
  }
}

void add_options(const Parser& parser, ReplayCommand& command) {
  parser.option("file", "", command.file, "A bundle, as made by \"clrig bundle\"");
  parser.option("--driver", "NAME", command.driver,
                "The driver to replay on (default: one of the bundle's platform and version)");
  parser.option("--beside", "NAME", command.beside, "The second driver, for a fault that needs two");
  parser.option("--device", "SEL", command.device,
                "The device to replay on (default: the one most like the bundle's)");
  parser.option("--trials", "N", command.trials,
                "The most trials to run (default: enough for the fault's rate)");
  parser.option("--out", "DIR", command.out, "The run's folder (default: a new one in clrig-runs)");
  parser.flag("--trust", command.trust, "Use the library, variables and files that the bundle names");
  parser.flag("--dry-run", command.dry_run, "Show what the bundle holds and names, and run nothing");
  parser.flag("--no-report", command.no_report, "Do not write report.html");
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration("replay", "Run a bundle, and say whether its fault came back",
                                      add_options);

}  // namespace
}  // namespace clrig::bundle::replay_command
