#include "harness/analysis/compare.hpp"

#include "harness/cli/commands.hpp"
#include "harness/cli/summaries.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/protocol/words.hpp"
#include "harness/results/reader.hpp"

namespace clrig {

Exit execute(const CompareCommand& command) {
  CompareOptions options{command.baseline};
  if (command.margin) {
    options.margin_percent = parse_number<double>(*command.margin).value_or(-1);
    if (options.margin_percent < 0 || options.margin_percent >= 100) {
      throw UsageError("--margin takes a percentage from 0 to under 100, not \"" + *command.margin + '"');
    }
  }
  const Analysis analysis = compare(read_runs(command.runs), options);
  if (analysis.comparisons.empty() && analysis.findings.empty()) {
    for (const auto& line : analysis.notes) note(line);
    throw std::runtime_error(
        "nothing to compare: no cell ran on both sides with the same axes and device model");
  }
  if (command.json) {
    emit(dump(encode(analysis), 2) + '\n');
  } else {
    print_analysis(analysis);
  }
  if (analysis.has_finding()) return Exit::finding;
  if (!analysis.gaps.empty())
    throw std::runtime_error("this comparison clears nothing: " + join(analysis.gaps, "; "));
  return Exit::ok;
}

}  // namespace clrig
