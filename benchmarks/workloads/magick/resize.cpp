#include <malloc.h>

#include <algorithm>

#include "benchmarks/worker/thread_lock.hpp"
#include "benchmarks/worker/workload.hpp"
#include "benchmarks/workloads/magick/acceleration.hpp"
#include "benchmarks/workloads/magick/expectation.hpp"
#include "benchmarks/workloads/magick/sources.hpp"
#include "harness/images/magick_workload.hpp"
#include "harness/protocol/sharing_mode.hpp"

namespace clrig::magick {
namespace {

// One for each direction.
constexpr std::uint64_t kernels_per_resize = 2;

void scale_to(Magick::Image& image, std::size_t width, std::size_t height) {
  // Lanczos is ImageMagick's default for shrinking a photograph. It is named, since other images get other
  // filters.
  image.filterType(MagickCore::LanczosFilter);
  Magick::Geometry size(width, height);
  // Exactly that size, whatever the image's shape.
  size.aspect(true);
  image.resize(size);
}

// With OpenCL, resizing only enqueues; reading the pixels is what waits.
void read_pixels(Magick::Image& image, Pixels& pixels) {
  pixels.resize(side * side * 4);
  image.write(0, 0, side, side, "RGBA", MagickCore::ShortPixel, pixels.data());
}

// The kernels cut off overshoot between their two passes, and so does the CPU code, except in HDRI builds.
// There the two differ by tens of levels at hard edges, unless the CPU is led through the same passes.
Pixels resize_on_cpu(Magick::Image image, bool as_the_kernels_do) {
  if (as_the_kernels_do && MAGICKCORE_HDRI_ENABLE != 0) {
    const bool tall = image.columns() < image.rows();
    scale_to(image, tall ? side : image.columns(), tall ? image.rows() : side);
    image.clamp();
  }
  scale_to(image, side, side);
  Pixels pixels;
  read_pixels(image, pixels);
  return pixels;
}

// Otherwise each step's copy of its image would be mapped afresh, and its page faults, which in real use are
// the decoder's, would cost more than a GPU's resize.
void keep_freed_memory(bool has_threads) {
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, -1);
  // A thread's arena is made of heaps of 64 MiB, and an empty one is unmapped unless the padding needs it.
  if (has_threads) ::mallopt(M_TOP_PAD, 64 << 20);
}

void resize(Magick::Image image, Pixels& result) {
  scale_to(image, side, side);
  read_pixels(image, result);
}

struct KernelCounts {
  std::uint64_t enqueued = 0;
  std::uint64_t completed = 0;
};

// ImageMagick has one OpenCL device for the whole process, so the first worker sets it up and the last ends
// it.
struct MagickProcess {
  std::timed_mutex mutex;
  int workers = 0;
  // For further threads. Once OpenCL is on, ImageMagick's CPU code can no longer be asked.
  std::vector<ExpectedImage> from_cpu;
  // Version 7 may have run a benchmark of its own.
  std::uint64_t earlier_kernels_elsewhere = 0;
};

MagickProcess& magick_process() {
  static MagickProcess process;
  return process;
}

class MagickResize : public Workload {
 public:
  static WorkloadInfo describe() {
    WorkloadInfo info = magick_resize_info();
    info.library = version();
    return info;
  }

  MagickResize(FoundDevice device, const Axes& axes)
      : device_(std::move(device)), accelerated_(flag_at(axes, "accelerate")) {
    progress().enter(Phase::setup);
    MagickProcess& process = magick_process();
    if (const auto lock = lock_with_progress(process.mutex); process.workers++ == 0) start();
    sources_ = load_sources(axes, accelerated_);

    const auto lock = lock_with_progress(process.mutex);
    expectations_ = process.from_cpu;
    if (expectations_.empty()) set_up(process, sharing_mode_of(axes) != SharingMode::processes);
    if (expectations_.size() != sources_.ring.size())
      throw std::runtime_error("the images changed while the threads were reading them; run it again");
    before_ = kernels();
  }

  void step() override {
    const std::size_t turn = steps_++ % sources_.ring.size();
    const auto& buffer_bytes = progress().counts().buffer_bytes;
    const std::uint64_t earlier = buffer_bytes;
    resize(sources_.ring[turn].fresh(), result_);
    most_bytes_ = std::max(most_bytes_, buffer_bytes - earlier);
    check_calls();
    check_placement(sources_.ring[turn]);
    expectations_[turn].check(result_);
  }

  void verify() override {
    // However short the trial, no image goes untried.
    while (steps_ < sources_.ring.size()) step();
    check_calls();
    // A driver may be late with the status of the last step, whose pixels were right.
    if (const KernelCounts counts = kernels(); counts.completed + kernels_per_resize < counts.enqueued) {
      throw wrong_result("every result has been read, but only {} of {} kernels' events are complete",
                         counts.completed, counts.enqueued);
    }
  }

  void finish() override {
    sources_ = {};
    if (const auto lock = lock_with_progress(magick_process().mutex); --magick_process().workers == 0) stop();
    check_calls();
  }

  [[nodiscard]] double work_per_step() const override { return 1; }

  // ImageMagick makes its buffers and frees them within each step.
  [[nodiscard]] std::size_t buffer_bytes() const override { return most_bytes_; }

  [[nodiscard]] Metrics metrics() const override {
    const auto completed = static_cast<double>(kernels().completed);
    return {{"kernels", completed},
            {"kernels_per_step", completed / static_cast<double>(steps_)},
            {"max_error", std::ranges::max(expectations_, {}, &ExpectedImage::error).error()}};
  }

  [[nodiscard]] std::vector<std::string> warnings() const override { return sources_.warnings; }

 private:
  void set_up(MagickProcess& process, bool has_threads) {
    keep_freed_memory(has_threads);
    for (const MagickSource& source : sources_.ring) {
      expectations_.emplace_back(source.name, resize_on_cpu(source.image, accelerated_));
      progress().beat();
    }
    if (accelerated_) accelerate_on(device_);
    process.earlier_kernels_elsewhere = kernels_elsewhere();
    if (has_threads) process.from_cpu = expectations_;
  }

  // This worker's kernels since its first step began.
  [[nodiscard]] KernelCounts kernels() const {
    const ThreadCounts& counts = progress().counts();
    return {counts.kernels_enqueued - before_.enqueued, counts.kernels_completed - before_.completed};
  }

  // The kernels that any thread has enqueued on other devices.
  [[nodiscard]] std::uint64_t kernels_elsewhere() const {
    std::uint64_t kernels = 0;
    for (const DeviceCounts& counts : progress_page().observed.devices) {
      if (counts.handle != reinterpret_cast<std::uintptr_t>(device_.handle))
        kernels += counts.kernels_enqueued;
    }
    return kernels;
  }

  void check_placement(const MagickSource& source) const {
    const KernelCounts counts = kernels();
    if (!accelerated_) {
      if (counts.enqueued == 0) return;
      throw fallback("switched-off", "ImageMagick used OpenCL although it was switched off");
    }
    if (kernels_elsewhere() != magick_process().earlier_kernels_elsewhere) {
      throw fallback("other-device", "asked for {} but ImageMagick ran kernels on another device",
                     device_.id);
    }
    if (counts.enqueued < steps_ * kernels_per_resize) {
      throw fallback("on-cpu", "ImageMagick resized {} on the CPU: {}", source.name,
                     fallback_reason(source.image));
    }
  }

  FoundDevice device_;
  bool accelerated_;
  MagickSources sources_;
  std::vector<ExpectedImage> expectations_;
  Pixels result_;
  KernelCounts before_;
  std::uint64_t steps_ = 0;
  std::uint64_t most_bytes_ = 0;
};

const Registration<MagickResize> registration;

}  // namespace
}  // namespace clrig::magick
