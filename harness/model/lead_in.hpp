// The time before a paced window opens. The scenario runs it, and sizing judges whether it was long enough.
#pragma once

namespace clrig {

// Requests arrive for this share of the window's length before it opens, or it would open on an empty queue.
inline constexpr double lead_in_share = 0.1;

// If a typical request outlasts that lead-in, the window opens before the processes have filled. Even an
// overload may then show no queue.
constexpr bool lets_queue_settle(double seconds, double p50_ms) {
  return p50_ms <= 1e3 * lead_in_share * seconds;
}

}  // namespace clrig
