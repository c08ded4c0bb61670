#include "harness/protocol/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace clrig {

void Histogram::merge(const Histogram& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
  max_ = std::max(max_, other.max_);
}

std::uint64_t Histogram::middle_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> precision, 1) - 1;
  return ((bucket - (shift << precision)) << shift) + ((std::uint64_t{1} << shift) / 2);
}

std::chrono::nanoseconds Histogram::quantile(double fraction) const {
  const auto total = std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
  const auto rank = std::max(1.0, std::ceil(fraction * static_cast<double>(total)));
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    seen += counts_[bucket];
    if (seen == total) break;
    if (static_cast<double>(seen) >= rank) return std::chrono::nanoseconds(middle_of(bucket));
  }
  return max();
}

}  // namespace clrig
