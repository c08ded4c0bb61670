#include "harness/report/test_changes_text.hpp"

#include <fmt/format.h>

#include "harness/runner/trial_text.hpp"

namespace clrig {

void add_test_changes(Document& out, const std::vector<TestChange>& changes) {
  constexpr std::size_t most_of_each_verdict = 12;
  std::map<std::string, Table> tables;
  std::map<TestVerdict, std::size_t> counts;
  std::size_t listed = 0;
  for (const TestChange& change : changes) {
    if (++counts[change.verdict] > most_of_each_verdict) continue;
    ++listed;
    const std::string heading = fmt::format("Tests that changed from {} to {}, in {}", change.baseline_driver,
                                            labelled(change.candidate_driver, change.emulated), change.title);
    tables.try_emplace(heading, Words{"change", "test", "runs", ""})
        .first->second.add({words_for(change.verdict), shortened(change.name, 200), change.reason,
                            shortened(change.expected ? "known: " + *change.expected : change.message, 60)});
  }
  for (const auto& [heading, table] : tables) {
    out.paragraph(shortened(heading, 300));
    out.table(table);
  }
  add_rest_count(out, changes.size(), listed);
}

void add_test_change_cases(Document& out, const std::string& group, const std::vector<TestChange>& changes) {
  for (const TestChange& change : changes) {
    const std::string message = fmt::format("{}: {}", words_for(change.verdict), change.reason);
    TestResult result;
    if (change.is_finding())
      result = {"failure", message, std::string(name_of(change.verdict)), change.message};
    if (!change.is_finding() && change.verdict != TestVerdict::better) result = {"skipped", message};
    out.tests.push_back(
        {fmt::format("{}.{}.against.{}", group, change.candidate_driver, change.baseline_driver),
         labelled(fmt::format("{}: {} ({})", change.title, change.name, words_for(change.verdict)),
                  change.emulated),
         0, result});
  }
}

}  // namespace clrig
