// From a plan's cases to cells on this host's devices, and the order of their trials.
#pragma once

#include <cstdint>

#include "harness/model/run.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

// Each takes some kilobytes of memory.
inline constexpr std::size_t most_cells = 1'000'000;

// Throws UsageError for too many, and for a selector that matches nothing, unless a driver failed to list its
// devices.
std::vector<Cell> make_cells(const Plan& plan, const Catalogue& catalogue, const std::string& host,
                             const std::vector<DriverRecord>& drivers);

// Drops the cells whose case_id is not among these, and the drivers that are for other devices altogether.
// Throws UsageError for an id that no cell has.
void keep_only(const std::vector<std::string>& ids, Manifest& manifest);

// Throws UsageError if they have more trials than can be put in order.
void check_trial_count(const std::vector<Cell>& cells, int trials);
void check_trial_count(std::size_t all);

struct ScheduledTrial {
  const Cell* cell;
  int trial;
};

// In rounds of one trial for each cell. A round takes the cases in random order, and runs a case's drivers
// one after another in random order, so that drift falls on all drivers alike. A seed fixes the order.
std::vector<ScheduledTrial> schedule(const std::vector<Cell>& cells, int trials, std::uint32_t seed);

}  // namespace clrig
