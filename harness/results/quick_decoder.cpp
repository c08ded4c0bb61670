#include "harness/results/quick_decoder.hpp"

#include <simdjson.h>

#include <algorithm>
#include <bitset>
#include <utility>

#include "harness/protocol/json.hpp"

namespace clrig {
namespace {

using json_detail::List;
using json_detail::Map;
using json_detail::Optional;
using simdjson::SUCCESS;
using Element = simdjson::dom::element;
using Choice = QuickDecoder::Choice;

static_assert(QuickDecoder::padding >= simdjson::SIMDJSON_PADDING);

template <class T>
bool fill(Element json, T& value, const Choice& choice);

template <class T>
bool fill_scalar(Element json, T& value) {
  if constexpr (std::is_same_v<T, bool> || std::is_floating_point_v<T>) {
    return json.get(value) == SUCCESS;
  } else if constexpr (std::is_integral_v<T>) {
    std::int64_t number = 0;
    if (json.get(number) != SUCCESS || !std::in_range<T>(number)) return false;
    value = static_cast<T>(number);
    return true;
  } else {
    std::string_view text;
    if (json.get(text) != SUCCESS) return false;
    if constexpr (NamedEnum<T>) {
      const auto named = from_name<T>(text);
      if (named) value = *named;
      return named.has_value();
    } else {
      value = std::string(text);
      return true;
    }
  }
}

bool fill_axis(Element json, Value& value) {
  if (json.is_bool()) return fill_scalar(json, value.emplace<bool>());
  if (json.is_string()) return fill_scalar(json, value.emplace<std::string>());
  double number = 0;
  if (!fill_scalar(json, number)) return false;
  value = number_value(number);
  return true;
}

template <class T>
bool fill_list(Element json, T& list, const Choice& choice) {
  simdjson::dom::array items;
  if (json.get(items) != SUCCESS) return false;
  list.reserve(items.size());
  for (const Element item : items) {
    if (!fill(item, list.emplace_back(), choice)) return false;
  }
  return true;
}

template <class T>
bool fill_map(Element json, T& map, const Choice& choice, auto is_wanted) {
  simdjson::dom::object items;
  if (json.get(items) != SUCCESS) return false;
  for (const auto [key, item] : items) {
    typename T::mapped_type value{};
    if (!fill(item, value, choice)) return false;
    if (is_wanted(key)) map.insert_or_assign(map.end(), std::string(key), std::move(value));
  }
  return true;
}

template <class Owner, class Member>
bool fill_member(Element json, Member& member, const Choice& choice) {
  if constexpr (std::is_same_v<Member, Metrics>) {
    return fill_map(json, member, choice, [&](std::string_view name) {
      if (!std::is_same_v<Owner, Trial>) return choice.parts;
      return !choice.metrics || std::ranges::find(*choice.metrics, name) != choice.metrics->end();
    });
  } else {
    return fill(json, member, choice);
  }
}

template <class T>
bool fill_struct(Element json, T& value, const Choice& choice) {
  simdjson::dom::object items;
  if (json.get(items) != SUCCESS) return false;
  std::bitset<64> seen;
  bool good = true;
  for (const auto item : items) {
    std::size_t index = 0;
    T::fields(value, [&](std::string_view name, auto& member) {
      if (name == item.key) {
        good = good && !seen.test(index) && fill_member<T>(item.value, member, choice);
        seen.set(index);
      }
      ++index;
    });
  }
  std::size_t index = 0;
  T::fields(value, [&]<class Member>(const char* /*name*/, Member& /*member*/) {
    good = good && (seen.test(index) || Optional<Member> || List<Member> || Map<Member>);
    ++index;
  });
  return good;
}

template <class T>
bool fill(Element json, T& value, const Choice& choice) {
  if constexpr (NamedEnum<T> || std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return fill_scalar(json, value);
  } else if constexpr (std::is_same_v<T, Value>) {
    return fill_axis(json, value);
  } else if constexpr (Optional<T>) {
    return json.is_null() || fill(json, value.emplace(), choice);
  } else if constexpr (List<T>) {
    return fill_list(json, value, choice);
  } else if constexpr (Map<T>) {
    return fill_map(json, value, choice, [](std::string_view /*key*/) { return true; });
  } else {
    return fill_struct(json, value, choice);
  }
}

template <class T>
std::optional<T> decoded(simdjson::simdjson_result<Element> parsed, const Choice& choice) {
  Element json;
  std::optional<T> value(std::in_place);
  if (std::move(parsed).get(json) != SUCCESS || !fill(json, *value, choice)) value.reset();
  return value;
}

}  // namespace

struct QuickDecoder::Parser : simdjson::dom::parser {};

QuickDecoder::QuickDecoder() : parser_(std::make_unique<Parser>()) {}
QuickDecoder::~QuickDecoder() = default;

std::optional<Manifest> QuickDecoder::manifest(const std::string& text) {
  return decoded<Manifest>(parser_->parse(text), {});
}

std::optional<Trial> QuickDecoder::trial(std::string_view padded, const Choice& choice) {
  auto trial = decoded<Trial>(parser_->parse(padded.data(), padded.size(), false), choice);
  if (!trial || (trial->outcome != Outcome::pass && !trial->failure)) return std::nullopt;
  if (!choice.parts) {
    trial->processes = std::vector<ProcessRecord>();
    trial->libraries = std::vector<std::string>();
    if (trial->basis && choice.metrics) std::string().swap(trial->basis->why);
  }
  return trial;
}

}  // namespace clrig
