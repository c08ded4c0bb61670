// The resize kernels, their tables of weights, and their launches.
#pragma once

#include <map>

#include "benchmarks/worker/session.hpp"
#include "benchmarks/workloads/resize/sources.hpp"

namespace clrig::resize {

enum class Passes : std::uint8_t { fused, separate };

// A number after the pixels in each buffer. The kernels copy it from source to result, which shows that a
// result is not left over from an earlier step.
using Stamp = cl_uint;

// What one image needs on the device. Fused passes have nothing between them.
struct Workspace {
  Buffer source;
  Buffer between;
  Buffer result;
};

// Something enqueued, and the name of the call that did it.
struct KernelLaunch {
  cl::Handle<cl_event> event;
  const char* call;
};

// For the clEnqueue functions; supplies their last three arguments.
template <class Pointer, class... Arguments>
KernelLaunch enqueue(cl::Function<Pointer> function, Arguments... arguments) {
  cl_event event = nullptr;
  cl::call(function, arguments..., 0U, nullptr, &event);
  return {cl::Handle<cl_event>(event), function.name};
}

class Launcher {
 public:
  // Builds and uploads what the images need to become `side` by `side`.
  Launcher(Session& session, const std::vector<Source>& sources, std::size_t side, Passes passes);

  // Buffer sizes, each including its stamp.
  [[nodiscard]] static std::size_t source_bytes(const Shape& shape);
  [[nodiscard]] std::size_t between_bytes(const Shape& shape) const;
  [[nodiscard]] std::size_t result_bytes(const Shape& shape) const;

  // Adds the launches to `commands`.
  void launch(cl_command_queue queue, const Shape& shape, const Workspace& space,
              std::vector<KernelLaunch>& commands) const;

 private:
  struct WeightTable {
    // For each output pixel, the range of source pixels that it reads.
    Buffer spans;
    Buffer weights;
    cl_uint stride;
  };
  struct Program {
    std::vector<Kernel> kernels;
    std::size_t group = 1;
  };

  [[nodiscard]] Program build(const Session& session, std::size_t channels) const;
  [[nodiscard]] WeightTable upload_table(Session& session, std::size_t from, std::size_t band,
                                         std::size_t alignment) const;

  std::size_t side_;
  Passes passes_;
  // The keys of these three are an image's number of channels, its height and its width.
  std::map<std::size_t, Program> programs_;
  std::map<std::size_t, WeightTable> down_;
  std::map<std::size_t, WeightTable> across_;
};

}  // namespace clrig::resize
