#include "harness/os/stop_detector.hpp"

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

class StopDetector::Watch {
 public:
  // Since Windows started: the difference between a clock that goes on meanwhile and one that does not.
  static Seconds time_asleep() {
    ULONGLONG awake = 0;
    ::QueryUnbiasedInterruptTime(&awake);
    return Seconds((1e-3 * static_cast<double>(::GetTickCount64())) - (1e-7 * static_cast<double>(awake)));
  }

  Seconds asleep = time_asleep();
};

StopDetector::StopDetector() : watch_(std::make_unique<Watch>()) {}
StopDetector::~StopDetector() = default;

bool StopDetector::was_stopped() {
  const Seconds before = std::exchange(watch_->asleep, Watch::time_asleep());
  return watch_->asleep - before > Seconds(1);
}

}  // namespace clrig
