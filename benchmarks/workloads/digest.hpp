// The running digest with which workloads check that every step ran.
#pragma once

#include <cstdint>

namespace clrig {

// The host's version of chain() in kernels/digest.cl.
constexpr std::uint32_t chain(std::uint32_t digest, std::uint32_t value) {
  const std::uint32_t mixed = (digest ^ value) * 0x9e3779b1U;
  return (mixed ^ (mixed >> 15U)) + 1U;
}

}  // namespace clrig
