// Enums with public names. An enum opts in with a function names_of(E) that lists them in order.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace clrig {

template <class E>
concept NamedEnum = requires(E value) { names_of(value); };

template <NamedEnum E>
constexpr std::string_view name_of(E value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum E>
constexpr std::optional<E> from_name(std::string_view name) {
  constexpr auto names = names_of(E{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (name == names.at(i)) return static_cast<E>(i);
  }
  return std::nullopt;
}

}  // namespace clrig
