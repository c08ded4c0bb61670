// One launch of a trace, with its kernel and its memory objects on the device.
#pragma once

#include "benchmarks/replay/replayer.hpp"

namespace clrig::replay {

class PreparedLaunch {
 public:
  // `program` is the launch's own, or an edited one. All members throw WorkFailed, which is `unsupported` if
  // the launch is beyond a limit that the device states.
  PreparedLaunch(const Replayer& replayer, trace::TracedLaunch launch, cl_program program);

  // Writes the inputs, runs the kernel, and returns the time from its enqueue until it was seen complete.
  // That is the host's time, since a driver's own timer is not trusted.
  [[nodiscard]] Seconds time(const Memories& inputs) const;
  [[nodiscard]] Memories results() const;
  [[nodiscard]] Memories run(const Memories& inputs) const {
    std::ignore = time(inputs);
    return results();
  }

 private:
  struct DeviceMemory {
    Buffer object;
    std::shared_ptr<void> svm;
  };

  [[nodiscard]] bool is_over_limits() const;
  [[nodiscard]] DeviceMemory allocate(const trace::TracedMemory& memory);
  [[nodiscard]] Buffer make_image(const trace::TracedMemory& memory, const trace::ImageShape& shape);
  void set_argument(cl_uint position);
  void set_memory_argument(cl_uint position);

  const Replayer* replayer_;
  trace::TracedLaunch launch_;
  cl::Handle<cl_kernel> kernel_;
  // Sub-buffers, and the buffers that images are made from.
  std::vector<Buffer> further_buffers_;
  std::vector<DeviceMemory> memories_;
  std::vector<cl::Handle<cl_sampler>> samplers_;
};

}  // namespace clrig::replay
