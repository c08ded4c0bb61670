// Trials, gathered by the cell that they belong to.
#pragma once

#include <string>
#include <vector>

#include "harness/results/trial.hpp"

namespace clrig {

struct CellTrials {
  // Never empty.
  std::vector<const Trial*> trials;

  [[nodiscard]] const Trial& first() const { return *trials.front(); }
  [[nodiscard]] std::size_t count(Outcome outcome) const;
  [[nodiscard]] std::size_t failures() const;
  // From the trials that passed.
  [[nodiscard]] std::vector<double> values(std::string_view metric) const;
  // Whether any of those values is only a lower bound.
  [[nodiscard]] bool is_bounded(std::string_view metric) const;
  // The commonest value of each.
  [[nodiscard]] std::map<std::string, std::string> facts() const;
  // Each different result, code and resource: its first observation, and how many trials had it.
  [[nodiscard]] std::vector<std::pair<Observation, int>> observations() const;

  // "cpu", or "cpu+cpu.1" for a cell over several devices.
  [[nodiscard]] std::string device_ids() const;
  // "contention workload=fma processes=4 on cpu".
  [[nodiscard]] std::string title() const;
};

// Ordered for reading: by scenario, workload, device and axes, and then by driver.
std::vector<CellTrials> group_by_cell(const std::vector<const Trial*>& trials);

}  // namespace clrig
