#include "harness/output/junit.hpp"

#include <fmt/format.h>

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

}  // namespace

void JUnit::add(const std::string& group, const std::string& name, double seconds, const Result& result) {
  ++tests_;
  std::string body;
  if (!result.element.empty()) {
    ++elements_.at(result.element);
    const std::string type = result.type.empty() ? "" : fmt::format(R"( type="{}")", escaped(result.type));
    // GitLab shows the element's text, and not its message.
    const std::string text = result.output.empty() ? result.message : result.message + "\n\n" + result.output;
    body = fmt::format(R"(<{0}{1} message="{2}">{3}</{0}>)", result.element, type, escaped(result.message),
                       escaped(text));
  }
  cases_ += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
                        escaped(group), escaped(name), seconds, body);
}

std::string JUnit::document() const {
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"clrig\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}"
      "  </testsuite>\n</testsuites>\n",
      tests_, elements_.at("failure"), elements_.at("error"), elements_.at("skipped"), cases_);
}

}  // namespace clrig
