#include "harness/protocol/axes.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "harness/util/words.hpp"

namespace clrig {
namespace {

const Value& value_at(const Axes& axes, std::string_view name) {
  const auto found = axes.find(name);
  if (found == axes.end()) throw std::logic_error("the cell has no axis \"" + std::string(name) + '"');
  return found->second;
}

}  // namespace

Value number_value(double number) {
  constexpr double exact_limit = 0x1p53;
  if (std::abs(number) < exact_limit && std::trunc(number) == number) {
    return static_cast<std::int64_t>(number);
  }
  return number;
}

std::string to_text(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return std::to_string(*integer);
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), std::get<double>(value)).ptr};
}

std::string to_text(const Axes& axes) {
  constexpr std::array<std::string_view, 4> leading{"workload", "benchmark", "command", "processes"};
  std::string text;
  const auto append = [&](const Axes::value_type& axis) {
    text += (text.empty() ? "" : " ") + axis.first + '=' + to_text(axis.second);
  };
  for (const auto name : leading) {
    if (const auto found = axes.find(name); found != axes.end()) append(*found);
  }
  for (const auto& axis : axes) {
    if (!contains(leading, axis.first)) append(axis);
  }
  return text;
}

std::optional<Value> plain_value(const Axis& axis, const std::string& text) {
  if (axis.type == AxisType::boolean)
    return text == "true" || text == "false" ? std::optional<Value>(text == "true") : std::nullopt;
  Value value = text;
  if (axis.type != AxisType::choice) {
    const auto number = parse_number<double>(text);
    if (!number || !axis.min || number < axis.min || number > axis.max) return std::nullopt;
    value = number_value(*number);
    if (axis.type == AxisType::integer && !std::holds_alternative<std::int64_t>(value)) return std::nullopt;
    if (axis.choices.empty()) return value;
  }
  return contains(axis.choices, to_text(value)) ? std::optional(value) : std::nullopt;
}

std::string accepted_by(const Axis& axis) {
  if (axis.type == AxisType::boolean) return "true or false";
  if (axis.type == AxisType::images) return "WIDTHxHEIGHT, or a JPEG or PNG file or folder";
  if (axis.type == AxisType::command) return "the name of one of the plan's commands";
  if (axis.type == AxisType::trace) return R"(a file from "clrig record")";
  if (!axis.choices.empty()) return join(axis.choices);
  return std::string(axis.type == AxisType::integer ? "a whole number" : "a number") + " from " +
         to_text(number_value(axis.min.value_or(0))) + " to " + to_text(number_value(axis.max.value_or(0)));
}

double Metric::margin_at(double baseline, double margin) const {
  if (!tolerance) return margin;
  return std::max({margin, tolerance->percent / 100, baseline > 0 ? tolerance->absolute / baseline : 0});
}

std::string work_in(const Axes& axes) {
  for (const char* name : work_axes) {
    if (const auto found = axes.find(name); found != axes.end()) return to_text(found->second);
  }
  return "";
}

std::string case_title(const std::string& scenario, const Axes& axes) {
  return axes.empty() ? scenario : scenario + ' ' + to_text(axes);
}

std::int64_t integer_at(const Axes& axes, std::string_view name) {
  return std::get<std::int64_t>(value_at(axes, name));
}

double number_at(const Axes& axes, std::string_view name) {
  const auto* number = std::get_if<double>(&value_at(axes, name));
  return number != nullptr ? *number : static_cast<double>(integer_at(axes, name));
}

bool flag_at(const Axes& axes, std::string_view name) {
  return std::get<bool>(value_at(axes, name));
}

const std::string& text_at(const Axes& axes, std::string_view name) {
  return std::get<std::string>(value_at(axes, name));
}

Axis integer_axis(std::string name, std::int64_t standard, Range range, std::string help) {
  return {std::move(name), AxisType::integer, standard, range.min, range.max, {}, std::move(help)};
}

Axis number_axis(std::string name, double standard, Range range, std::string help) {
  return {std::move(name), AxisType::number, number_value(standard), range.min, range.max, {},
          std::move(help)};
}

Axis choice_axis(std::string name, std::vector<std::string> choices, std::string help) {
  Value standard = choices.at(0);
  return {std::move(name),    AxisType::choice, std::move(standard), {}, {},
          std::move(choices), std::move(help)};
}

Axis boolean_axis(std::string name, bool standard, std::string help) {
  return {.name = std::move(name), .type = AxisType::boolean, .standard = standard, .help = std::move(help)};
}

Axis optional_axis(Axis axis) {
  axis.optional = true;
  return axis;
}

Axis images_axis(std::string name, std::string standard, std::string help) {
  return {.name = std::move(name),
          .type = AxisType::images,
          .standard = std::move(standard),
          .help = std::move(help)};
}

}  // namespace clrig
