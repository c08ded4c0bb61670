// Makes vectors out of other containers, and searches them. C++20's ranges cannot yet be turned into a
// vector.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

namespace clrig {

// The result of `function`, which may be a pointer to a member, for each item.
auto transformed(const auto& items, auto function) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(function, *items.begin()))>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

template <class Item>
std::vector<Item> filtered(const std::vector<Item>& items, auto is_wanted) {
  std::vector<Item> wanted;
  std::ranges::copy_if(items, std::back_inserter(wanted), is_wanted);
  return wanted;
}

auto addresses_of(const auto& items) {
  return transformed(items, [](const auto& item) { return &item; });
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

}  // namespace clrig
