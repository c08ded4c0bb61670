#include "harness/plan/axis_values.hpp"

#include <fmt/format.h>

#include "harness/config/text_file.hpp"
#include "harness/config/user_input.hpp"
#include "harness/images/image_files.hpp"
#include "harness/trace/trace_file.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

Value checked_images(const std::string& text, const std::string& place, const Sweep& sweep) try {
  // "640X480" is a size unless a folder has that name.
  std::error_code ignored;
  const bool loosely = sweep.typed && !fs::exists(sweep.folder / text, ignored);
  if (const auto size = parse_image_size(loosely ? folded(text) : text))
    return fmt::format("{}x{}", size->width, size->height);
  check_image_path(sweep.folder / text);
  std::string path = fs::canonical(sweep.folder / text).string();
  // A cell is stored as JSON.
  if (!is_utf8(path))
    throw std::invalid_argument(fmt::format("the name of {} is not UTF-8; rename it", path));
  return path;
} catch (const std::invalid_argument& error) {
  throw UsageError("{}: {}", place, error.what());
}

Value checked_trace(const std::string& text, const std::string& place, const Sweep& sweep) try {
  trace::open_checked(sweep.folder / text);
  std::string path = fs::canonical(sweep.folder / text).string();
  if (!is_utf8(path)) throw UsageError("the name of {} is not UTF-8; rename it", path);
  return path;
} catch (const UsageError& error) {
  throw UsageError("{}: {}", place, error.what());
}

// Rewrites a value as typed, in any letter case or number format, to the spelling that the axis accepts.
std::string canonical_spelling(const Axis& axis, const std::string& text) {
  if (axis.type == AxisType::boolean) return folded(text);
  for (const auto& choice : axis.choices) {
    if (folded(choice) == folded(text)) return choice;
  }
  if (axis.type == AxisType::integer && looks_like_thousands(text)) return {};
  const auto number = typed_number(text);
  return number ? to_text(Value(*number)) : text;
}

Value checked_value(const Axis& axis, const Placed<Value>& given, const Sweep& sweep) {
  std::string text = to_text(given.value);
  if (axis.type == AxisType::images && !text.empty()) return checked_images(text, given.place, sweep);
  if (axis.type == AxisType::trace && !text.empty()) return checked_trace(text, given.place, sweep);
  if (axis.type == AxisType::command) return text;
  if (auto value = plain_value(axis, sweep.typed ? canonical_spelling(axis, text) : text)) return *value;
  if (axis.type == AxisType::choice) {
    throw UsageError(R"({}: no {} "{:.200}"; {})", given.place, axis.name, text,
                     suggestion(text, axis.choices));
  }
  throw UsageError(R"({}: "{}" takes {}, not "{:.200}"{})", given.place, axis.name, accepted_by(axis), text,
                   number_advice(text));
}

}  // namespace

std::vector<Value> checked_values(const Axis& axis, const Sweep& sweep) {
  if (sweep.paired && axis.type == AxisType::number) {
    throw UsageError(R"({}: "{}" may have decimal commas; write [1.5, 2.5], or space all commas alike)",
                     sweep.place, axis.name);
  }
  return map_to_vector(sweep.values, [&](const auto& given) { return checked_value(axis, given, sweep); });
}

}  // namespace clrig
