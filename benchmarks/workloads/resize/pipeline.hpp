// Uploads, resizes and downloads a ring of images repeatedly, several at a time.
#pragma once

#include "benchmarks/worker/mapping.hpp"
#include "benchmarks/workloads/resize/launcher.hpp"

namespace clrig::resize {

struct ResizeSettings {
  std::size_t side = resized_side;
  Passes passes = Passes::fused;
  // Less than the ring's length. So no image is in flight twice, and none follows itself through a buffer.
  std::size_t in_flight = 1;
  // Whether an image is drawn for each upload, and not once for all.
  bool redraw = false;
};

struct Resized {
  // Its place in the ring.
  std::size_t index;
  // Valid until the next submit().
  std::span<const std::uint8_t> pixels;
  Time submitted;
};

class Pipeline {
 public:
  // Images that do not fit the device are unsupported.
  Pipeline(const FoundDevice& device, std::vector<Source> ring, const ResizeSettings& settings);

  [[nodiscard]] const std::vector<Source>& ring() const { return ring_; }
  // One image's pixels, while nothing is in flight and until the next call.
  [[nodiscard]] std::span<const std::uint8_t> pixels_of(std::size_t index) { return stage(index, lanes_[0]); }

  [[nodiscard]] std::uint64_t submitted() const { return submitted_; }
  [[nodiscard]] std::size_t in_flight() const { return submitted_ - collected_; }
  [[nodiscard]] bool is_full() const { return in_flight() == lanes_.size(); }
  [[nodiscard]] std::size_t device_bytes() const { return session_.allocated_bytes(); }

  // Enqueues the next image's upload, kernels and download. Do not call it when is_full().
  void submit();
  // Waits for the oldest. Throws a wrong-result if one of its commands did nothing.
  Resized collect();
  // Unmaps the pinned memory, once nothing is in flight.
  void finish();

 private:
  // An in-order queue with buffers of its own, so that one lane's transfers overlap another's kernels.
  struct Lane {
    cl::Handle<cl_command_queue> queue;
    Workspace space;
    Pinned result;
    // The upload's source, if images are redrawn.
    std::optional<Pinned> canvas;
    std::vector<KernelLaunch> commands;
    Time submitted;
  };

  void add_lanes(const FoundDevice& device);
  std::span<std::uint8_t> stage(std::size_t index, const Lane& lane);
  [[nodiscard]] Stamp stamp_of(std::uint64_t turn) const { return static_cast<Stamp>(first_stamp_ + turn); }

  std::vector<Source> ring_;
  ResizeSettings settings_;
  Session session_;
  Launcher launcher_;
  std::vector<Lane> lanes_;
  // Each image of the ring, unless they are redrawn.
  std::vector<Pinned> drawn_;
  // Not the same in each process, since a driver may hand out memory that another has used.
  std::uint64_t first_stamp_ = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
  std::uint64_t submitted_ = 0;
  std::uint64_t collected_ = 0;
};

}  // namespace clrig::resize
