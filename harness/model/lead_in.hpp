// The lead-in before a paced trial starts measuring. The scenario runs it, and sizing checks its length.
#pragma once

namespace clrig {

// Requests arrive for this fraction of the window before it opens, so that it does not open on an
// empty queue.
inline constexpr double lead_in_share = 0.1;

// If a typical request takes longer than the lead-in, the window opens before the processes are all busy, and
// even an overload may show no queue.
constexpr bool lets_queue_settle(double seconds, double p50_ms) {
  return p50_ms <= 1e3 * lead_in_share * seconds;
}

}  // namespace clrig
