#include "harness/report/html/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/report/html/titles.hpp"
#include "harness/util/text.hpp"

namespace clrig::report {
namespace {

// Room for the note in the middle, and for ends that still say something.
constexpr std::size_t shortest_text = 120;
// More than any scenario or workload declares.
constexpr std::size_t fewest_fields = 48;

void clip_members(Json& object, const PageLimits& limits) {
  Json kept = Json::object();
  for (const auto& [key, value] : object.items()) {
    if (kept.size() == std::max(fewest_fields, 2 * limits.items)) break;
    // A clipped command would do something else.
    const bool is_command = key.ends_with("command_line") || key == "confirm" || key == "rest";
    if (key != "stacks" && !is_command) clip_all(value, limits);
    kept[clipped(key, shortest_text)] = std::move(value);
  }
  object = std::move(kept);
}

}  // namespace

std::optional<PageLimits> PageLimits::halved() const {
  if (cells <= 1) return std::nullopt;
  const auto half = [](std::size_t limit, std::size_t least = 1) { return std::max(limit / 2, least); };
  return PageLimits{.cells = half(cells),
                    .comparisons = half(comparisons),
                    .failures = half(failures),
                    .places = half(places),
                    .charts = half(charts),
                    .points = half(points, 8),
                    .items = half(items, 8),
                    .text = half(text, shortest_text),
                    .stacks = half(stacks, shortest_text)};
}

void Omissions::add(const char* section, std::size_t shown, std::size_t all, std::string_view what,
                    const std::string& rest) {
  if (shown >= all) return;
  model_.push_back({{"section", section},
                    {"text", fmt::format("Only {} of {} {}", grouped(shown), grouped(all), what)},
                    {"rest", rest}});
}

void Omissions::cut(Json& list, std::size_t most, const char* section, std::string_view what,
                    const std::string& rest) {
  if (list.size() <= most) return;
  add(section, most, list.size(), what, rest);
  list.erase(list.begin() + static_cast<std::ptrdiff_t>(most), list.end());
}

std::string clipped(const std::string& text, std::size_t most) {
  if (text.size() <= most) return text;
  std::size_t head = most * 2 / 3;
  std::size_t tail = text.size() - (most - head);
  // Move to a character boundary. UTF-8 needs at most three steps, and other text must not take more.
  for (int step = 0; step < 3; ++step) {
    if (head > 0 && is_continuation_byte(text[head])) --head;
    if (tail < text.size() && is_continuation_byte(text[tail])) ++tail;
  }
  return fmt::format("{} [... {} left out ...] {}", text.substr(0, head), many(tail - head, "byte"),
                     text.substr(tail));
}

void clip_all(Json& model, const PageLimits& limits) {
  if (model.is_string()) {
    if (auto& text = model.get_ref<std::string&>(); text.size() > limits.text)
      text = clipped(text, limits.text);
  } else if (model.is_object()) {
    clip_members(model, limits);
  } else if (model.is_array()) {
    if (const std::size_t size = model.size(); size > limits.items && model[0].is_string()) {
      model.erase(model.begin() + static_cast<std::ptrdiff_t>(limits.items), model.end());
      model.push_back(fmt::format("And {} more, which this page leaves out.", grouped(size - limits.items)));
    }
    for (Json& item : model) clip_all(item, limits);
  }
}

}  // namespace clrig::report
