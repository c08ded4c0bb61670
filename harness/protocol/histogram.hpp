#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

namespace clrig {

// Latencies in fixed memory, so that it can live on the progress page. Each doubling has 64 buckets, which
// puts a quantile within 0.8% of the true one. The maximum is exact.
class Histogram {
 public:
  void add(std::chrono::nanoseconds latency) {
    const auto value = static_cast<std::uint64_t>(std::max<std::int64_t>(latency.count(), 0));
    ++counts_[std::min(bucket_of(value), bucket_count - 1)];
    max_ = std::max(max_, value);
  }

  void merge(const Histogram& other);

  // The least latency that `fraction` of the samples do not exceed; zero if there are none.
  [[nodiscard]] std::chrono::nanoseconds quantile(double fraction) const;
  [[nodiscard]] std::chrono::nanoseconds max() const { return std::chrono::nanoseconds(max_); }

 private:
  static constexpr unsigned precision = 6;
  // Up to 2^42 ns, over an hour.
  static constexpr std::size_t bucket_count = std::size_t{42 - precision + 1} << precision;

  static std::size_t bucket_of(std::uint64_t value) {
    const auto shift = std::max(static_cast<unsigned>(std::bit_width(value)), precision + 1) - precision - 1;
    return (std::size_t{shift} << precision) + (value >> shift);
  }
  static std::uint64_t middle_of(std::size_t bucket);

  std::array<std::uint64_t, bucket_count> counts_{};
  std::uint64_t max_ = 0;
};

}  // namespace clrig
