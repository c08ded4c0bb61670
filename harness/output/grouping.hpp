// Helpers that split rows into tables which are short enough to read.
#pragma once

#include <algorithm>
#include <vector>

#include "harness/protocol/axes.hpp"
#include "harness/protocol/sharing_mode.hpp"

namespace clrig {

// Calls `action` with each group of consecutive items that have the same key.
template <class T>
void for_each_group(const std::vector<T>& items, auto key, auto action) {
  for (auto first = items.begin(); first != items.end();) {
    const auto last =
        std::find_if(first, items.end(), [&](const T& item) { return key(item) != key(*first); });
    action(std::vector<T>(first, last));
    first = last;
  }
}

// Removes from `shared` each axis that does not have the same value in `other`.
inline void keep_shared(Axes& shared, const Axes& other) {
  std::erase_if(shared, [&](const auto& axis) {
    return !other.contains(axis.first) || other.at(axis.first) != axis.second;
  });
}

// A table's heading has the axes that all its rows share, and each row has the rest.
class AxisSplit {
 public:
  AxisSplit(const auto& rows, auto axes_of) : shared_(axes_of(rows.front())) {
    for (const auto& row : rows) {
      keep_shared(shared_, axes_of(row));
      has_threads_ = has_threads_ || axes_of(row).contains(sharing_mode_axis);
    }
  }
  [[nodiscard]] const Axes& shared() const { return shared_; }
  [[nodiscard]] std::string own(Axes axes) const {
    // A cell leaves out this axis's default, which is worth naming beside its other values.
    if (has_threads_) axes.try_emplace(sharing_mode_axis, std::string(name_of(SharingMode::processes)));
    return without_shared(std::move(axes));
  }
  // For axes that are only a part of a row's.
  [[nodiscard]] std::string without_shared(Axes axes) const {
    for (const auto& axis : shared_) axes.erase(axis.first);
    return to_text(axes);
  }

 private:
  Axes shared_;
  bool has_threads_ = false;
};

// The value of the `workload` axis, if any. It ignores `benchmark`, so that all benchmarks share one table.
inline std::string workload_in(const Axes& axes) {
  return axes.contains("workload") ? to_text(axes.at("workload")) : "";
}

}  // namespace clrig
