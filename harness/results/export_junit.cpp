#include <fmt/format.h>

#include <algorithm>

#include "harness/results/cells.hpp"
#include "harness/results/export.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

std::string escaped(std::string_view text) {
  std::string xml;
  for (const char letter : printable(text, "\n\t")) {
    const bool special = std::string_view("<>&\"\n").find(letter) != std::string_view::npos;
    xml += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return xml;
}

struct Suite {
  std::string cases;
  int tests = 0;
  std::map<std::string, int> elements;

  void add(const std::string& group, const std::string& name, double seconds, const std::string& body) {
    ++tests;
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
                         escaped(group), escaped(name), seconds, body);
  }
};

// The worst that happened in the cell, if anything did.
std::string verdict_element(const CellTrials& cell, Suite& suite) {
  const auto severity = [](const Trial* trial) {
    if (is_failure(trial->outcome)) return 3;
    if (trial->outcome == Outcome::harness_error) return 2;
    return trial->outcome == Outcome::unsupported ? 1 : 0;
  };
  const Trial* worst = std::ranges::max(cell.trials, {}, severity);
  if (!worst->failure) return "";
  const char* element =
      std::array{"", "skipped", "error", "failure"}.at(static_cast<std::size_t>(severity(worst)));
  ++suite.elements[element];
  auto message = fmt::format("{} in {} of {}: {}", name_of(worst->outcome), cell.count(worst->outcome),
                             counted(cell.trials.size(), "trial"), worst->failure->message);
  if (worst->failure->diagnosis) message += ". " + *worst->failure->diagnosis;
  if (worst->outcome == Outcome::unsupported)
    return fmt::format(R"(<skipped message="{}"/>)", escaped(message));
  return fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", element,
                     escaped(worst->failure->signature), escaped(message), escaped(worst->failure->output));
}

}  // namespace

std::string to_junit(const Run& run) {
  Suite suite;
  for (const auto& cell : group_by_cell(run.records())) {
    double seconds = 0;
    for (const Trial* trial : cell.trials) seconds += trial->duration_s;
    const std::string name = cell.title() + (cell.first().emulated ? " (emulated)" : "");
    suite.add("clrig." + cell.first().driver.name, name, seconds, verdict_element(cell, suite));
  }
  // Or a run that was cut short would show as all green.
  if (const auto shortfall = run.shortfall()) {
    ++suite.elements["error"];
    suite.add("clrig", "the run is complete", 0,
              fmt::format(R"(<error message="{}"/>)", escaped(*shortfall)));
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"clrig\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}"
      "  </testsuite>\n</testsuites>\n",
      suite.tests, suite.elements["failure"], suite.elements["error"], suite.elements["skipped"],
      suite.cases);
}

}  // namespace clrig
