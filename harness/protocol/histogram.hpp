// A histogram of step latencies.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

namespace clrig {

// Latencies in fixed memory, so that it can live on the progress page. Each doubling has 256 buckets, which
// puts a quantile within 0.4% of the true one at worst. A bucket also keeps its least and greatest sample,
// and a quantile is interpolated between them, so it follows a much smaller change. The maximum is exact.
class Histogram {
 public:
  void add(std::chrono::nanoseconds latency) {
    const auto exact = static_cast<std::uint64_t>(std::max<std::int64_t>(latency.count(), 0));
    const std::uint64_t value = std::min(exact, (std::uint64_t{1} << range_bits) - 1);
    const auto shift = std::max(static_cast<unsigned>(std::bit_width(value)), precision + 1) - precision - 1;
    const std::uint64_t position = (value << position_bits) >> shift;
    buckets_[(std::size_t{shift} << precision) + (value >> shift)].add(1, position, position);
    max_ = std::max(max_, exact);
  }

  void merge(const Histogram& other);

  // The least latency that `fraction` of the samples do not exceed; zero if there are none.
  [[nodiscard]] std::chrono::nanoseconds quantile(double fraction) const;
  [[nodiscard]] std::chrono::nanoseconds max() const { return std::chrono::nanoseconds(max_); }

 private:
  static constexpr unsigned precision = 8;
  // Up to 2^42 ns, over an hour.
  static constexpr unsigned range_bits = 42;
  // A sample's position in its bucket is kept in 256ths of the bucket's width.
  static constexpr unsigned position_bits = 8;

  // All zeros when empty, as a new page is.
  struct Bucket {
    std::uint64_t count : 48;
    // Of one type, or Windows' compilers would not pack them together.
    std::uint64_t least : 8;
    std::uint64_t greatest : 8;

    // Only the low bits of a position count.
    void add(std::uint64_t samples, std::uint64_t low, std::uint64_t high) {
      constexpr std::uint64_t mask = UINT8_MAX;
      least = std::min<std::uint64_t>(count == 0 ? mask : least, low & mask) & mask;
      greatest = std::max<std::uint64_t>(greatest, high & mask) & mask;
      count = (count + samples) & ((std::uint64_t{1} << 48U) - 1);
    }
  };
  static_assert(sizeof(Bucket) == 8);

  // The estimated value of the bucket's sample with that rank, which counts from 0.
  [[nodiscard]] std::uint64_t value_in(std::size_t index, std::uint64_t rank) const;

  std::array<Bucket, std::size_t{range_bits - precision + 1} << precision> buckets_{};
  std::uint64_t max_ = 0;
};

}  // namespace clrig
