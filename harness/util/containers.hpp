// Searches, converts and extends containers, where C++20 has no single call for it.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace clrig {

template <class Range, class T, class Projection = std::identity>
  requires requires(const Range& range, const T& value, Projection by) {
    std::ranges::find(range, value, by);
  }
bool contains(const Range& range, const T& value, Projection by = {}) {
  return std::ranges::find(range, value, by) != std::ranges::end(range);
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool starts_with_any(std::string_view text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// A copy of the key's value in a map, or `otherwise` if it has none.
template <class Map>
Map::mapped_type lookup_or(const Map& map, const auto& key, const typename Map::mapped_type& otherwise = {}) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : otherwise;
}

// Calls `convert` on each element in order, and returns the results.
auto map_to_vector(const auto& range, auto convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *std::ranges::begin(range)))>> results;
  results.reserve(std::ranges::size(range));
  for (const auto& element : range) results.push_back(std::invoke(convert, element));
  return results;
}

template <class Item>
std::vector<Item> filtered(const std::vector<Item>& items, auto is_wanted) {
  std::vector<Item> wanted;
  std::ranges::copy_if(items, std::back_inserter(wanted), is_wanted);
  return wanted;
}

auto addresses_of(const auto& items) {
  return map_to_vector(items, [](const auto& item) { return &item; });
}

void append_all(auto& items, const auto& more) {
  items.insert(items.end(), more.begin(), more.end());
}

// The map's values, in the order of their keys.
template <class Key, class Mapped>
std::vector<Mapped> map_values(std::map<Key, Mapped> map) {
  std::vector<Mapped> values;
  values.reserve(map.size());
  for (auto& entry : map) values.push_back(std::move(entry.second));
  return values;
}

// The first item whose member has that value, or null.
template <class Item>
const Item* find_by(const std::vector<Item>& items, const auto& value, auto member) {
  const auto found = std::ranges::find(items, value, member);
  return found == items.end() ? nullptr : &*found;
}

// Adds a line unless it is there.
inline void add_once(std::vector<std::string>& lines, std::string line) {
  if (!contains(lines, line)) lines.push_back(std::move(line));
}

// The `name` member of each element, for suggestion().
std::vector<std::string> names_in(const auto& things) {
  return map_to_vector(things, [](const auto& thing) { return std::string(thing.name); });
}

}  // namespace clrig
