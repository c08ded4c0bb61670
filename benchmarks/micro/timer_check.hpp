// Checks the device's timer against the host's clock.
#pragma once

#include "benchmarks/micro/case.hpp"

namespace clrig::micro {

// Takes the sum of some runs. If the host waited longer than the device's time and the overhead of that many
// launches explain, the result has the host's time in its place.
Timing checked_against_host(Timing sum, std::int64_t runs = 1);

}  // namespace clrig::micro
