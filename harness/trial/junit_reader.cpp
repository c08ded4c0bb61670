#include "harness/trial/junit_reader.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "harness/masking/secrets.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr std::size_t longest_test_message = 300;

// CTest repeats the name as the class.
std::string test_name_of(pugi::xml_node test) {
  const std::string group = test.attribute("classname").value();
  const std::string name = test.attribute("name").value();
  return masking::masked(group.empty() || group == name ? name : group + '.' + name);
}

std::string first_line_of(pugi::xml_node problem) {
  std::string_view text = trim(problem.attribute("message").value());
  if (text.empty()) text = trim(problem.text().get());
  const std::string line = masking::masked(text.substr(0, text.find('\n')));
  return line.substr(0, longest_test_message);
}

TestRecord test_record_of(pugi::xml_node test) {
  TestRecord record{test_name_of(test)};
  const std::string_view status = test.attribute("status").value();
  const pugi::xml_node skipped = test.child("skipped");
  // CTest writes a test whose program is missing, or whose fixture failed, as skipped. A test that chose to
  // skip has a message that names the SKIP_ property.
  const bool could_not_run = status == "notrun" && !skipped.empty() &&
                             !std::string_view(skipped.attribute("message").value()).starts_with("SKIP_");
  // Surefire keeps the failures of a test that passed when it was repeated.
  for (const char* kind : {"failure", "error", "flakyFailure", "flakyError"}) {
    if (const pugi::xml_node problem = test.child(kind))
      return {record.name, TestOutcome::fail, first_line_of(problem)};
  }
  if (could_not_run || status == "fail") return {record.name, TestOutcome::fail, first_line_of(skipped)};
  if (!skipped.empty() || status == "notrun" || status == "disabled") record.outcome = TestOutcome::skip;
  return record;
}

struct TestCollector : pugi::xml_tree_walker {
  std::vector<TestRecord> tests;

  bool for_each(pugi::xml_node& node) override {
    if (std::string_view(node.name()) == "testcase") tests.push_back(test_record_of(node));
    return true;
  }
};

// Masks decoded text, since XML may write a secret with entities or in another encoding.
struct SecretMasker : pugi::xml_tree_walker {
  bool has_masked = false;

  void mask(auto place) {
    const std::string text = masking::masked(place.value());
    if (text != place.value()) has_masked = place.set_value(text.c_str());
  }
  bool for_each(pugi::xml_node& node) override {
    mask(node);
    for (const pugi::xml_attribute attribute : node.attributes()) mask(attribute);
    return true;
  }
};

}  // namespace

std::string masked_xml(std::string_view xml) {
  pugi::xml_document document;
  const bool is_whole =
      document.load_buffer(xml.data(), xml.size(), pugi::parse_default | pugi::parse_comments);
  SecretMasker masker;
  document.traverse(masker);
  if (!masker.has_masked) return is_whole ? std::string(xml) : masking::masked(xml);
  std::ostringstream text;
  document.save(text);
  return text.str();
}

std::vector<TestRecord> read_junit(std::string_view xml) {
  if (trim(xml).empty()) throw std::invalid_argument("is empty");
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer(xml.data(), xml.size()); !parsed) {
    throw std::invalid_argument(fmt::format("is cut off or is not XML ({} at byte {})",
                                            lower_case(parsed.description()), parsed.offset));
  }
  if (const std::string_view root = document.document_element().name();
      root != "testsuites" && root != "testsuite")
    throw std::invalid_argument(fmt::format("is not JUnit: it begins with <{:.40}>, not <testsuite>", root));
  TestCollector collector;
  document.traverse(collector);
  return std::move(collector.tests);
}

void merge_repeated_tests(std::vector<TestRecord>& tests) {
  const auto order = [](const TestRecord& test) {
    return std::tuple(std::string_view(test.name), test.outcome != TestOutcome::fail, test.outcome);
  };
  std::ranges::sort(tests, {}, order);
  const auto repeats = std::ranges::unique(tests, {}, &TestRecord::name);
  tests.erase(repeats.begin(), repeats.end());
}

}  // namespace clrig
