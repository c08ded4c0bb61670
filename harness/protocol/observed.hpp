// What the observe layer has seen of a program's OpenCL calls. It lies on the progress page, and any thread
// of any process that maps the page may add to it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "harness/protocol/outcome.hpp"

namespace clrig {

struct DeviceCounts {
  // The cl_device_id, which means something only inside the process that wrote it.
  std::atomic<std::uintptr_t> handle;
  // Contexts made, whether or not released since. A context over several devices counts for each.
  std::atomic<std::uint64_t> contexts;
  std::atomic<std::uint64_t> kernels_enqueued;
  // Kernels whose event had the status CL_COMPLETE when the layer queried it.
  std::atomic<std::uint64_t> kernels_completed;
};

struct FailedCall {
  std::string call;
  int code = 0;
  Phase phase = Phase::start;
  // The call succeeded, and `code` is the status that its event ended with.
  bool from_event = false;
};

// Keeps the first failure that it is given.
class FirstFailure {
 public:
  void offer(std::string_view call, int code, Phase phase, bool from_event);
  [[nodiscard]] std::optional<FailedCall> get() const;
  void forget();

 private:
  std::atomic<bool> taken_;
  std::atomic<bool> written_;
  std::array<char, 64> call_{};
  int code_ = 0;
  std::uint8_t phase_ = 0;
  std::uint8_t from_event_ = 0;
};

struct Observed {
  std::atomic<std::uint64_t> calls;

  // In the order in which the loader lists platforms and their devices; a sub-device counts as its parent.
  // The last entry gathers those beyond it, and any that could not be placed.
  std::array<DeviceCounts, 65> devices;
  FirstFailure failure;

  using Count = std::atomic<std::uint64_t> DeviceCounts::*;
  [[nodiscard]] std::uint64_t total(Count count) const;
  // For the observed process itself. `device` is a cl_device_id.
  [[nodiscard]] std::uint64_t on_device(const void* device, Count count) const;
};

}  // namespace clrig
