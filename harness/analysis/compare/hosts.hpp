// Helpers that keep the output short for runs with many hosts.
#pragma once

#include <span>

#include "harness/model/cells.hpp"
#include "harness/model/run.hpp"

namespace clrig {

// With more hosts than this, results are shown by device model and not host by host.
inline constexpr std::size_t most_hosts_shown = 4;

std::size_t count_hosts(std::span<const Run> runs);

// Like group_by_cell, but the devices of one model share a cell. Emulated trials keep apart from real ones.
std::vector<CellTrials> group_by_model(const std::vector<const Trial*>& trials);

// "node1, node2, node3 and 40 more".
std::string some_of(const std::vector<std::string>& names, std::size_t most = 5);
// The hosts of the trials, shortened like some_of().
std::string hosts_of(const std::vector<const Trial*>& trials, std::size_t most = 5);

}  // namespace clrig
