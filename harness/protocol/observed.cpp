#include "harness/protocol/observed.hpp"

#include <algorithm>

namespace clrig {

void FirstFailure::offer(std::string_view call, int code, Phase phase, bool from_event) {
  if (taken_.exchange(true)) return;
  call_.at(call.copy(call_.data(), call_.size() - 1)) = '\0';
  code_ = code;
  phase_ = static_cast<std::uint8_t>(phase);
  from_event_ = from_event ? 1 : 0;
  written_ = true;
}

void FirstFailure::forget() {
  if (written_.exchange(false)) taken_ = false;
}

std::optional<FailedCall> FirstFailure::get() const {
  if (!written_) return std::nullopt;
  return FailedCall{.call = {call_.begin(), std::ranges::find(call_, '\0')},
                    .code = code_,
                    .phase = phase_ < phase_count ? static_cast<Phase>(phase_) : Phase::start,
                    .from_event = from_event_ != 0};
}

std::uint64_t Observed::total(Count count) const {
  std::uint64_t sum = 0;
  for (const DeviceCounts& device : devices) sum += device.*count;
  return sum;
}

std::uint64_t Observed::on_device(const void* device, Count count) const {
  for (const DeviceCounts& counts : devices) {
    if (counts.handle == reinterpret_cast<std::uintptr_t>(device)) return counts.*count;
  }
  return 0;
}

}  // namespace clrig
