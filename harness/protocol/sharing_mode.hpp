// The ways in which several workers can share a device.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "harness/protocol/axes.hpp"

namespace clrig {

// `contexts` and `queues` are threads of one process: with a context each, or a queue each on one context.
enum class SharingMode : std::uint8_t { processes, contexts, queues };
constexpr auto names_of(SharingMode /*tag*/) {
  return std::array{"processes", "contexts", "queues"};
}

inline constexpr const char* sharing_mode_axis = "sharing";

Axis sharing_axis();
// `processes` if the cell has no such axis.
SharingMode sharing_mode_of(const Axes& axes);

// "8 processes", "1 thread".
std::string counted_workers(std::size_t count, SharingMode mode);
// The same, but "8 threads with a queue each on one context".
std::string workers_text(std::size_t count, SharingMode mode);

// A sentence, after a space, on what one crash costs. Empty for processes.
std::string crash_warning(int workers, SharingMode mode);

}  // namespace clrig
