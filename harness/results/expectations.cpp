#include "harness/results/expectations.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "harness/util/words.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/config/toml.hpp"
#include "harness/config/user_input.hpp"

namespace clrig {
namespace {

// Null unless the pattern would be read otherwise than it was meant.
const char* trouble_with_pattern(const std::string& pattern) {
  if (printable(pattern) != pattern) return "holds a control character";
  for (const char* quote : {"\u201c", "\u201d", "\u201e"}) {
    if (pattern.find(quote) != std::string::npos) return R"(holds a typographic quote; use ")";
  }
  const auto open = pattern.find('[');
  const auto close = pattern.find(']', open);
  const bool is_set = close != std::string::npos && !pattern.substr(0, open).ends_with('\\');
  // Without a star it may be a device's model, pasted whole.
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
    const std::string& pattern = patterns.emplace_back(tidied(read(*item, key)));
    if (const char* trouble = key == "reason" ? nullptr : trouble_with_pattern(pattern))
      throw UsageError(fmt::format(R"({}: "{}" {})", place_of(item->source()), key, trouble));
  }
  if (patterns.empty() || std::ranges::count(patterns, "") > 0)
    throw UsageError(fmt::format(R"({}: "{}" is empty)", place_of(node->source()), key));
  return patterns;
}

// Their values are the user's own names, in which letter case and zeros matter.
bool is_free_text(const std::string& axis) {
  return axis == "images" || axis == command_axis;
}

Patterns axis_patterns(const TomlFile& file, const std::string& axis, const Keys::Entry& entry) {
  return patterns_of(entry.value, axis, [&](const toml::node& item, std::string_view key) {
    std::string text = file.scalar_of(item, key);
    if (is_free_text(axis)) return text;
    if (const auto advice = number_advice(text); !advice.empty() && !item.is_number())
      throw UsageError(
          fmt::format(R"({}: "{}" cannot be "{:.200}"{})", place_of(item.source()), axis, text, advice));
    const auto number = typed_number(text);
    return number ? to_text(number_value(*number)) : text;
  });
}

const toml::table& table_of(const toml::node& node, const char* advice) {
  if (const auto* table = node.as_table()) return *table;
  throw UsageError(fmt::format("{}: {}", place_of(node.source()), advice));
}

Expectation read_expectation(const TomlFile& file, const toml::node& node) {
  const Keys table(table_of(node, "an expectation is a table; begin it with [[expect]]"));
  table.reject_unknown({"signature", "version", "reason", "driver", "scenario", "device", "axes"},
                       "an expectation");
  Expectation expectation{place_of(node.source())};
  for (const auto& [key, example] :
       {std::pair{"signature", R"("hang:work:clFlush", as "clrig run" prints it)"},
        {"version", R"("580.*", or "*" for every version)"},
        {"reason", "the address of the bug report"}}) {
    if (table.get(key) == nullptr)
      throw UsageError(
          fmt::format("{}: an expectation needs a {}, such as {}", expectation.place, key, example));
  }
  // A version is always in quotes, since 7.10 as a number is 7.1.
  const auto patterns = [&](const char* key) { return patterns_of(table.get(key), key, text_of); };
  expectation.reason = join(patterns("reason"), " ");
  expectation.signature = patterns("signature");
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

enum class Letters : std::uint8_t { exact, any_case };

bool matches(const Patterns& patterns, const std::string& given, Letters letters) {
  if (patterns.empty()) return true;
  const std::string text = tidied(given);
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    // Whoever writes [A-Z] means those letters.
    const bool fold = letters == Letters::any_case && pattern.find('[') == std::string::npos;
    return pattern == text || ::fnmatch(pattern.c_str(), text.c_str(), fold ? FNM_CASEFOLD : 0) == 0;
  });
}

// No two of clrig's own words differ only in letter case. Other `names` may.
bool covers(const Expectation& expectation, const Trial& trial, Letters names = Letters::exact) {
  const auto has_value = [&](const auto& axis) {
    return trial.axes.contains(axis.first) && matches(axis.second, to_text(trial.axes.at(axis.first)),
                                                      is_free_text(axis.first) ? names : Letters::any_case);
  };
  return matches(expectation.version, trial.driver.version, names) &&
         matches(expectation.driver, trial.driver.name, names) &&
         matches(expectation.scenario, trial.scenario, Letters::any_case) &&
         (matches(expectation.device, trial.device.id, names) ||
          matches(expectation.device, trial.device.model, names)) &&
         std::ranges::all_of(expectation.axes, has_value);
}

bool foresees(const Expectation& expectation, const Trial& trial, Letters names = Letters::exact) {
  return is_failure(trial.outcome) &&
         matches(expectation.signature, signature_in(trial), Letters::any_case) &&
         covers(expectation, trial, names);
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

const Expectation* expectation_for(const Trial& trial, const Expectations& expectations) {
  const auto found =
      std::ranges::find_if(expectations, [&](const auto& one) { return foresees(one, trial); });
  return found == expectations.end() ? nullptr : &*found;
}

std::optional<std::string> reason_for_failures(const CellTrials& cell, const Expectations& expectations) {
  std::vector<std::string> reasons;
  for (const Trial* trial : cell.trials) {
    if (!is_failure(trial->outcome)) continue;
    const Expectation* known = expectation_for(*trial, expectations);
    if (known == nullptr) return std::nullopt;
    add_once(reasons, known->reason);
  }
  return reasons.empty() ? std::nullopt : std::optional(join(reasons, "; "));
}

std::vector<std::string> unmet_expectations(const Run& run, const Expectations& expectations) {
  std::vector<std::string> sentences;
  const auto records = run.records();
  for (const Expectation& expectation : expectations) {
    if (std::ranges::any_of(records, [&](const Trial* trial) { return foresees(expectation, *trial); }))
      continue;
    const auto near = std::ranges::find_if(
        records, [&](const Trial* trial) { return foresees(expectation, *trial, Letters::any_case); });
    if (near != records.end()) {
      const Trial& trial = **near;
      sentences.push_back(
          fmt::format(R"(Not matched: {} differs only in letter case from a failure of driver "{}", )"
                      R"(version "{}", on "{}" with {}.)",
                      expectation.place, trial.driver.name, trial.driver.version, trial.device.model,
                      to_text(trial.axes)));
      continue;
    }
    const auto passed = std::ranges::count_if(records, [&](const Trial* trial) {
      return trial->outcome == Outcome::pass && covers(expectation, *trial);
    });
    if (passed == 0) continue;
    sentences.push_back(
        fmt::format("Now passes: {} expects {} ({}), and it did not happen in {} that it covers. If these "
                    "would have shown "
                    "it, remove the expectation.",
                    expectation.place, join(expectation.signature, " or "), expectation.reason,
                    counted(static_cast<std::size_t>(passed), "passed trial")));
  }
  return sentences;
}

}  // namespace clrig
