#include "harness/process/suspension.hpp"

#include <cstdint>

#include "harness/os/stop_detector.hpp"

namespace clrig {
namespace {

std::uint64_t suspensions_noted = 0;

}  // namespace

void note_suspension() {
  ++suspensions_noted;
}

bool is_suspended_during(const std::function<void()>& work) {
  const std::uint64_t before = suspensions_noted;
  StopDetector detector;
  work();
  return detector.was_stopped() || suspensions_noted != before;
}

}  // namespace clrig
