// Splitting rows into tables that are short enough to read.
#pragma once

#include <algorithm>
#include <vector>

#include "harness/protocol/axes.hpp"

namespace clrig {

// Calls `print` with each stretch of items that have one key.
template <class T>
void for_each_stretch(const std::vector<T>& items, auto key, auto print) {
  for (auto first = items.begin(); first != items.end();) {
    const auto last =
        std::find_if(first, items.end(), [&](const T& item) { return key(item) != key(*first); });
    print(std::vector<T>(first, last));
    first = last;
  }
}

// A table's heading has the axes that all its rows share, and each row has the rest.
class AxisSplit {
 public:
  AxisSplit(const auto& rows, auto axes_of) : shared_(axes_of(rows.front())) {
    for (const auto& row : rows) {
      const Axes axes = axes_of(row);
      std::erase_if(shared_, [&](const auto& axis) {
        return !axes.contains(axis.first) || axes.at(axis.first) != axis.second;
      });
    }
  }
  [[nodiscard]] const Axes& shared() const { return shared_; }
  [[nodiscard]] std::string own(Axes axes) const {
    for (const auto& axis : shared_) axes.erase(axis.first);
    return to_text(axes);
  }

 private:
  Axes shared_;
};

// Unlike work_in, this keeps all benchmarks in one table.
inline std::string workload_in(const Axes& axes) {
  return axes.contains("workload") ? to_text(axes.at("workload")) : "";
}

}  // namespace clrig
