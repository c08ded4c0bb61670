// Turns a map that was used for grouping into a list.
#pragma once

#include <map>
#include <vector>

namespace clrig {

// The map's values, in the order of their keys.
template <class Key, class Mapped>
std::vector<Mapped> map_values(std::map<Key, Mapped> map) {
  std::vector<Mapped> values;
  values.reserve(map.size());
  for (auto& entry : map) values.push_back(std::move(entry.second));
  return values;
}

}  // namespace clrig
