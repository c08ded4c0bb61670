#include "harness/trace/spool.hpp"

#include <bit>

namespace clrig::trace {

bool KernelCounters::take_sample(std::uint32_t shape_hash) {
  const std::uint64_t earlier = launches++;
  shape_hash |= 1U;
  for (auto& known : shape_hashes) {
    if (std::uint32_t free = 0; known == free && known.compare_exchange_strong(free, shape_hash)) return true;
    if (known == shape_hash) break;
  }
  if (recorded_bytes >= bytes_before_sampling) return std::has_single_bit(earlier);
  if (earlier < launches_before_sampling) return true;
  // An odd step, so that a kernel that alternates between two buffers is seen with both.
  return earlier % ((std::bit_floor(earlier) / samples_per_doubling) + 1) == 0;
}

KernelCounters& SpoolPage::counters_of(const ChunkId& program, const std::string& kernel) {
  const std::size_t key = std::hash<std::string>{}(program + kernel) | 1U;
  constexpr std::size_t most_probes = 64;
  for (std::size_t probe = 0;; ++probe) {
    KernelCounters& entry = kernels.at(((key >> 1U) + probe) % kernels.size());
    if (std::size_t free = 0; entry.key == free) entry.key.compare_exchange_strong(free, key);
    if (entry.key == key || probe == most_probes) return entry;
  }
}

}  // namespace clrig::trace
