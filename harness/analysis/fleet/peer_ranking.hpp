// Ranks each device against its peers by one metric. docs/method.md gives the reasons for the tests.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace clrig::fleet {

inline constexpr std::size_t least_devices = 3;
inline constexpr std::size_t least_trials = 3;

struct DeviceSample {
  // Logarithms, signed so that higher is better. Never empty.
  std::vector<double> scores;
  // If set, the true scores may be higher.
  bool bounded = false;
};

// What makes a device an outlier. A gap is a difference of scores.
struct OutlierThreshold {
  // The chance of a false alarm for one device.
  double level = 0;
  double margin = 0;
  // A gap so large that a few trials prove it. Absent for metrics in which noise alone can be that large.
  std::optional<double> gross;
};

enum class Rank : std::uint8_t { untested, ordinary, suspect, behind };

struct Position {
  // How far it is behind the ordinary devices.
  double gap = 0;
  Rank rank = Rank::untested;
};

struct PeerRanking {
  // The ordinary devices' median score, their standard deviation, and their number.
  double centre = 0;
  double spread = 0;
  std::size_t peers = 0;
  // The least gap at which a typical device would be an outlier. Absent if no gap would do.
  std::optional<double> reach;
  std::vector<Position> positions;
  // The standard error of a typical device's gap.
  double error = 0;
};

// Takes at least `least_devices` samples.
PeerRanking ranking_of(const std::vector<DeviceSample>& samples, const OutlierThreshold& threshold);

}  // namespace clrig::fleet
