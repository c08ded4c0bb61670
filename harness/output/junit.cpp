#include <fmt/format.h>

#include <algorithm>

#include "harness/output/document.hpp"
#include "harness/util/text.hpp"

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

std::string result_element(const TestResult& result) {
  if (result.element.empty()) return "";
  const std::string type = result.type.empty() ? "" : fmt::format(R"( type="{}")", escaped(result.type));
  // GitLab shows the element's text, and not its message.
  const std::string text = result.output.empty() ? result.message : result.message + "\n\n" + result.output;
  return fmt::format(R"(<{0}{1} message="{2}">{3}</{0}>)", result.element, type, escaped(result.message),
                     escaped(text));
}

}  // namespace

std::string as_junit(const Document& document) {
  std::string cases;
  for (const auto& [group, name, seconds, result] : document.tests) {
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
                         escaped(group), escaped(name), seconds, result_element(result));
  }
  const auto count = [&](const char* element) {
    return std::ranges::count_if(document.tests,
                                 [&](const auto& test) { return test.result.element == element; });
  };
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"clrig\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}"
      "  </testsuite>\n</testsuites>\n",
      document.tests.size(), count("failure"), count("error"), count("skipped"), cases);
}

}  // namespace clrig
