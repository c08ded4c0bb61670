// Typed data to and from JSON. A struct opts in with a static fields(self, field) that names its members.
//
// Reading ignores unknown keys. Optional members and containers may be absent and everything else must be
// there, so a member added to a stored format has to be one of those two.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "harness/protocol/axes.hpp"

namespace clrig {

using Json = nlohmann::ordered_json;

class DecodeError : public std::runtime_error {
 public:
  DecodeError(const std::string& place, const std::string& problem)
      : std::runtime_error(place.empty() ? problem : '"' + place + "\" " + problem) {}
};

namespace json_detail {

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;

inline void expect(bool holds, const std::string& place, const char* kind) {
  if (!holds) throw DecodeError(place, std::string("is not ") + kind);
}

inline std::string inside(const std::string& place, const std::string& key) {
  return place.empty() ? key : place + '.' + key;
}

template <class T>
T scalar(const Json& json, const std::string& place) {
  if constexpr (std::is_same_v<T, std::string>) {
    expect(json.is_string(), place, "text");
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), place, "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    expect(json.is_number_unsigned() ? std::in_range<T>(json.get<std::uint64_t>())
                                     : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()),
           place, "a whole number in range");
  } else {
    expect(json.is_number(), place, "a number");
  }
  return json.get<T>();
}

inline Value axis_value(const Json& json, const std::string& place) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number()) return number_value(json.get<double>());
  return scalar<std::string>(json, place);
}

}  // namespace json_detail

template <class T>
Json encode(const T& value) {
  if constexpr (NamedEnum<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_same_v<T, Value>) {
    return std::visit([](const auto& held) { return Json(held); }, value);
  } else if constexpr (json_detail::Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (json_detail::List<T>) {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(encode(item));
    return array;
  } else {
    Json object = Json::object();
    if constexpr (json_detail::Map<T>) {
      for (const auto& [key, item] : value) object[key] = encode(item);
    } else if constexpr (!std::is_empty_v<T>) {
      T::fields(value, [&](const char* key, const auto& member) { object[key] = encode(member); });
    }
    return object;
  }
}

template <class T>
T decode(const Json& json, const std::string& place = "");

namespace json_detail {

template <class T>
T object(const Json& json, const std::string& place) {
  expect(json.is_object(), place, "an object");
  T value{};
  if constexpr (Map<T>) {
    for (const auto& item : json.items()) {
      value.emplace(item.key(), decode<typename T::mapped_type>(item.value(), inside(place, item.key())));
    }
  } else if constexpr (!std::is_empty_v<T>) {
    T::fields(value, [&]<class Member>(const char* key, Member& member) {
      if (const auto found = json.find(key); found != json.end()) {
        member = decode<Member>(*found, inside(place, key));
      } else if constexpr (!Optional<Member> && !List<Member> && !Map<Member>) {
        throw DecodeError(inside(place, key), "is missing");
      }
    });
  }
  return value;
}

}  // namespace json_detail

template <class T>
T decode(const Json& json, const std::string& place) {
  if constexpr (NamedEnum<T>) {
    const auto name = json_detail::scalar<std::string>(json, place);
    if (const auto value = from_name<T>(name)) return *value;
    throw DecodeError(place, "has the unknown value \"" + name + '"');
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return json_detail::scalar<T>(json, place);
  } else if constexpr (std::is_same_v<T, Value>) {
    return json_detail::axis_value(json, place);
  } else if constexpr (json_detail::Optional<T>) {
    return json.is_null() ? T() : T(decode<typename T::value_type>(json, place));
  } else if constexpr (json_detail::List<T>) {
    json_detail::expect(json.is_array(), place, "a list");
    T list;
    for (const auto& item : json) list.push_back(decode<typename T::value_type>(item, place));
    return list;
  } else {
    return json_detail::object<T>(json, place);
  }
}

// Drivers' text need not be UTF-8; bytes that are not become U+FFFD.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace clrig
