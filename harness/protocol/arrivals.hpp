// The request queue of a paced trial: a file that the harness and all the workers on one device map.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <vector>

#include "harness/os/shared_memory.hpp"
#include "harness/protocol/window.hpp"

namespace clrig {

// The fewest requests for a p99 latency. With fewer, it is just the slowest.
inline constexpr int arrivals_for_p99 = 100;

// A Poisson process, in time since its origin. Each gap is drawn from a hash of the arrival before it, so one
// number says how far the queue has been served, however long it grows.
struct Arrivals {
  std::uint64_t seed = 0;
  double per_second = 0;

  [[nodiscard]] Clock::duration first() const { return after({}); }
  [[nodiscard]] Clock::duration after(Clock::duration arrival) const {
    const std::uint64_t bits = mixed(mixed(seed) + static_cast<std::uint64_t>(arrival.count()));
    const double uniform = static_cast<double>((bits >> 11U) + 1) * 0x1p-53;
    return arrival + ticks(Seconds(-std::log(uniform) / per_second)) + Clock::duration(1);
  }

 private:
  // SplitMix64.
  static std::uint64_t mixed(std::uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }
};

// Counts of the requests that arrived in the measured window.
template <class Count>
struct RequestCounts {
  Count served{};
  // Requests that found a worker idle, and the total ticks by which the workers woke late for them.
  Count prompt{};
  Count wake_delay{};
  // Requests that arrived in the window's second half, and those of them that found a worker idle.
  Count late{};
  Count late_and_prompt{};
  // Requests that had not been started when the window ended.
  Count backlog{};

  template <class Other>
  void add(const RequestCounts<Other>& other) {
    served += other.served;
    prompt += other.prompt;
    wake_delay += other.wake_delay;
    late += other.late;
    late_and_prompt += other.late_and_prompt;
    backlog += other.backlog;
  }
};

// Coarse histograms of latency, one for each tenth of the window. They show whether slow requests come
// together.
struct LatencyByPart {
  static constexpr std::size_t parts = 10;
  static constexpr std::size_t per_doubling = 16;
  static constexpr std::size_t buckets = 42 * per_doubling;

  std::array<std::array<std::atomic<std::uint32_t>, buckets>, parts> counts;

  void add(const Window& window, Time arrived, std::chrono::nanoseconds latency) {
    const auto part =
        static_cast<std::size_t>(parts * (Seconds(arrived - window.begin) / (window.end - window.begin)));
    const auto bucket = static_cast<std::size_t>(
        per_doubling * std::log2(std::max(1.0, static_cast<double>(latency.count()))));
    counts.at(std::min(part, parts - 1))
        .at(std::min(bucket, buckets - 1))
        .fetch_add(1, std::memory_order_relaxed);
  }

  [[nodiscard]] std::vector<std::vector<double>> histograms() const {
    std::vector<std::vector<double>> all;
    all.reserve(parts);
    for (const auto& part : counts) all.emplace_back(part.begin(), part.end());
    return all;
  }
};

struct ArrivalQueue {
  // Written by the harness, with `open` last.
  Arrivals arrivals;
  Time origin;
  Window window;
  // No request is started after this, so that an overloaded trial ends.
  Time closing;
  std::atomic<bool> open;

  // The earliest arrival that no worker has taken.
  alignas(64) std::atomic<Clock::duration> head;
  RequestCounts<std::atomic<std::int64_t>> tally;
  LatencyByPart latency;

  // Takes the next request for the caller to serve, and returns its arrival time, which may be in the future.
  Time take() {
    Clock::duration arrival = head.load();
    while (!head.compare_exchange_weak(arrival, arrivals.after(arrival))) {
    }
    return origin + arrival;
  }
};

}  // namespace clrig
