#include "harness/os/timer.hpp"

#include <algorithm>

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

Descriptor win32::make_timer() {
  // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older headers lack.
  constexpr DWORD high_resolution = 2;
  Descriptor timer = owned(::CreateWaitableTimerExW(nullptr, nullptr, high_resolution, TIMER_ALL_ACCESS));
  if (!timer) throw_last_error("cannot make a timer");
  return timer;
}

void win32::set_timer(const Descriptor& timer, Time time) {
  using Units = std::chrono::duration<LONGLONG, std::ratio<1, 10'000'000>>;
  // A negative time counts from now.
  LARGE_INTEGER due{};
  due.QuadPart = -std::max(std::chrono::ceil<Units>(time - Clock::now()), Units(1)).count();
  if (::SetWaitableTimer(handle_of(timer), &due, 0, nullptr, nullptr, FALSE) == 0)
    throw_last_error("cannot set a timer");
}

PreciseTimer::PreciseTimer() : timer_(make_timer()) {}

void PreciseTimer::sleep_until(Time time) const {
  set_timer(timer_, time);
  ::WaitForSingleObject(handle_of(timer_), INFINITE);
}

}  // namespace clrig
