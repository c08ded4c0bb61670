#include "harness/os/interrupts.hpp"

namespace clrig {

void wait_for_events(std::vector<Watched>& watched, Time deadline) {
  throw_if_interrupted();
  poll_until(watched, deadline);
  throw_if_interrupted();
}

void sleep_for(Seconds duration) {
  std::vector<Watched> nothing;
  for (const Time end = Clock::now() + ticks(duration); Clock::now() < end;) wait_for_events(nothing, end);
}

}  // namespace clrig
