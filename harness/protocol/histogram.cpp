#include "harness/protocol/histogram.hpp"

#include <cmath>

namespace clrig {

void Histogram::merge(const Histogram& other) {
  for (std::size_t index = 0; index < buckets_.size(); ++index) {
    if (const Bucket& theirs = other.buckets_[index]; theirs.count > 0)
      buckets_[index].add(theirs.count, theirs.least, theirs.greatest);
  }
  max_ = std::max(max_, other.max_);
}

std::uint64_t Histogram::value_in(std::size_t index, std::uint64_t rank) const {
  const Bucket& bucket = buckets_[index];
  const std::size_t shift = std::max<std::size_t>(index >> precision, 1) - 1;
  const double share = rank == 0 ? 0 : static_cast<double>(rank) / static_cast<double>(bucket.count - 1);
  const double position =
      static_cast<double>(bucket.least) + (share * static_cast<double>(bucket.greatest - bucket.least));
  return ((index - (shift << precision)) << shift) +
         static_cast<std::uint64_t>(std::ldexp(position, static_cast<int>(shift) - int{position_bits}));
}

std::chrono::nanoseconds Histogram::quantile(double fraction) const {
  std::uint64_t total = 0;
  for (const Bucket& bucket : buckets_) total += bucket.count;
  auto rank = static_cast<std::uint64_t>(std::max(1.0, std::ceil(fraction * static_cast<double>(total))));
  if (rank >= total) return max();
  std::size_t index = 0;
  while (index + 1 < buckets_.size() && rank > buckets_[index].count) rank -= buckets_[index++].count;
  return std::chrono::nanoseconds(value_in(index, rank - 1));
}

}  // namespace clrig
