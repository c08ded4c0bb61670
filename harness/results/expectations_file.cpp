#include "harness/results/expectations_file.hpp"

#include <algorithm>

#include "harness/config/toml.hpp"
#include "harness/config/user_input.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// Describes a likely mistake in a pattern, or returns null.
const char* trouble_with_pattern(const std::string& pattern) {
  if (printable(pattern) != pattern) return "holds a control character";
  for (const char* quote : {"\u201c", "\u201d", "\u201e"}) {
    if (pattern.find(quote) != std::string::npos) return R"(holds a typographic quote; use ")";
  }
  const auto open = pattern.find('[');
  const auto close = pattern.find(']', open);
  const bool is_set = close != std::string::npos && !pattern.substr(0, open).ends_with('\\');
  // A pattern without a star may be a device's model with brackets in it, pasted whole.
  if (is_set && pattern.find_first_of(", ", open) < close && pattern.find('*') != std::string::npos) {
    return R"(has words in [...], which matches any one of their letters; write a list as ["a*", "b*"], and a )"
           R"(bracket as '\[')";
  }
  return nullptr;
}

// `read` gives the text of one item.
Patterns patterns_of(const toml::node* node, std::string_view key, const auto& read) {
  if (node == nullptr) return {};
  Patterns patterns;
  for (const auto* item : items_of(*node)) {
    const std::string& pattern = patterns.emplace_back(normalize_spaces(read(*item, key)));
    if (const char* trouble = key == "reason" ? nullptr : trouble_with_pattern(pattern))
      throw UsageError(R"({}: "{}" {})", place_of(item->source()), key, trouble);
  }
  if (patterns.empty() || contains(patterns, ""))
    throw UsageError(R"({}: "{}" is empty)", place_of(node->source()), key);
  return patterns;
}

Patterns axis_patterns(const TomlFile& file, const std::string& axis, const Keys::Entry& entry) {
  return patterns_of(entry.value, axis, [&](const toml::node& item, std::string_view key) {
    std::string text = file.scalar_of(item, key);
    if (is_free_text(axis)) return text;
    if (const auto advice = number_advice(text); !advice.empty() && !item.is_number())
      throw UsageError(R"({}: "{}" cannot be "{:.200}"{})", place_of(item.source()), axis, text, advice);
    const auto number = typed_number(text);
    return number ? to_text(number_value(*number)) : text;
  });
}

const toml::table& table_of(const toml::node& node, const char* advice) {
  if (const auto* table = node.as_table()) return *table;
  throw UsageError("{}: {}", place_of(node.source()), advice);
}

Expectation read_expectation(const TomlFile& file, const toml::node& node) {
  const Keys table(table_of(node, "an expectation is a table; begin it with [[expect]]"));
  table.reject_unknown({"signature", "test", "version", "reason", "driver", "scenario", "device", "axes"},
                       "an expectation");
  Expectation expectation{place_of(node.source())};
  for (const auto& [key, example] :
       {std::pair{"signature", R"("hang:work:clFlush", as "clrig run" prints it)"},
        {"version", R"("580.*", or "*" for every version)"},
        {"reason", "the address of the bug report"}}) {
    if (table.get(key) == nullptr && (std::string_view(key) != "signature" || table.get("test") == nullptr))
      throw UsageError("{}: an expectation needs a {}, such as {}", expectation.place, key, example);
  }
  // A version is always in quotes, since 7.10 as a number is 7.1.
  const auto patterns = [&](const char* key) { return patterns_of(table.get(key), key, text_of); };
  expectation.reason = join(patterns("reason"), " ");
  expectation.signature = patterns("signature");
  expectation.test = patterns("test");
  expectation.version = patterns("version");
  expectation.driver = patterns("driver");
  expectation.scenario = patterns("scenario");
  expectation.device = patterns("device");
  if (const auto* axes = table.get("axes")) {
    const Keys written(table_of(*axes, R"("axes" is a table, such as { order = "gl-first" })"));
    for (const auto& [axis, entry] : written.entries())
      expectation.axes[axis] = axis_patterns(file, axis, entry);
  }
  return expectation;
}

}  // namespace

Expectations read_expectations(const std::optional<std::string>& file) {
  if (!file) return {};
  const TomlFile toml(*file);
  const Keys table(toml.table());
  table.reject_unknown({"expect"}, "a file of expectations");
  Expectations expectations;
  if (const auto* all = table.get("expect")) {
    for (const auto* item : items_of(*all)) expectations.push_back(read_expectation(toml, *item));
  }
  return expectations;
}

}  // namespace clrig
