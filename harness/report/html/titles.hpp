// Short names for cases: only the axes that are not at their default, or that tell one case from another.
#pragma once

#include <set>

#include "harness/protocol/axes.hpp"

namespace clrig::report {

class Titles {
 public:
  // Every case must be added before a title is asked for.
  void add(const std::string& scenario, const Axes& axes);

  // "contention (fma, processes=4)". The axes may be only some of a case's.
  [[nodiscard]] std::string of(const std::string& scenario, const Axes& axes) const;
  // The title's part in brackets, without the axes in `omitted`.
  [[nodiscard]] std::string settings(const std::string& scenario, const Axes& axes,
                                     const Axes& omitted = {}) const;

 private:
  [[nodiscard]] bool belongs_in_title(const std::string& scenario, const Axes& axes,
                                      const std::string& axis) const;

  // By scenario, work and axis. Two values are enough to know that it varies.
  std::map<std::tuple<std::string, std::string, std::string>, std::set<Value>> values_;
};

// "p99 latency" for latency_p99_ms.
std::string metric_title(const std::string& metric);

// "a", "a and b", "a, b and c", and beyond `most`, "a, b, c and 4 more".
std::string in_prose(const std::vector<std::string>& items, std::size_t most = 4);

// Sorts names so that version 9 comes before version 10.
std::vector<std::string> in_order(const std::set<std::string>& names);

// "12,345".
std::string grouped(std::size_t count);
// "12,345 trials".
std::string many(std::size_t count, std::string_view noun);
// Three significant digits or more, as the page's tables have them.
std::string amount_text(double value);

}  // namespace clrig::report
