#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/history_folder.hpp"
#include "harness/report/history_text.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/results/reader.hpp"

namespace clrig::history_command {
namespace {

struct HistoryCommand {
  std::string folder;
  Flag margin;
  Flag expect;
  bool json = false;
};

using namespace history;

Exit execute(const HistoryCommand& command) {
  const double margin_percent = margin_percent_of(command.margin);
  if (std::error_code ignored; !fs::is_directory(command.folder, ignored))
    throw UsageError(command.folder + " is not a folder; give one that has runs in it");
  const RunSearch search(command.folder, read_expectations(command.expect));
  if (!search.found_run && search.unreadable.empty()) {
    throw UsageError("{} has no runs: expected folders with a {} in them, as `clrig run --out` makes",
                     command.folder, manifest_file);
  }
  History history = history_of(search.archive, margin_percent);
  history.skipped = search.skipped();
  print_document(document_of(history), command.json);
  for (const auto& reason : history.skipped) print_error("skipped: " + reason);
  if (history.verdict() == HistoryVerdict::worse) return Exit::finding;
  if (!history.skipped.empty())
    throw std::runtime_error(
        "some runs could not be read, so the history cannot pass; repair them, or move them out of the "
        "folder");
  if (history.series.empty()) throw std::runtime_error("no trial in " + command.folder + " passed or failed");
  if (history.verdict() == HistoryVerdict::incomplete) throw std::runtime_error(history.gaps.front());
  return history.verdict() == HistoryVerdict::cleared ? Exit::ok : Exit::undecided;
}

void add_options(const Parser& parser, HistoryCommand& command) {
  parser.option("folder", "", command.folder, "A folder with runs in it, at any depth");
  parser.option("--margin", "PERCENT", command.margin, margin_help);
  parser.option("--expect", "FILE", command.expect, expect_help);
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration("history", "Find trends, changes and flaky cells in a folder of runs",
                                      add_options);

}  // namespace
}  // namespace clrig::history_command
