// Checked work on another driver than the cell's, in the same process.
#include "benchmarks/probes/checked_launch.hpp"
#include "benchmarks/worker/probe.hpp"

namespace clrig::second_driver_probe {
namespace {

struct SecondDriver {
  explicit SecondDriver(const Axes& axes)
      : session(find_device({text_at(axes, "other_library")}, text_at(axes, "other_device"), {})),
        kernel(build_checked_launch(session)),
        out(checked_launch_buffer(session)) {}

  void work(std::uint32_t key) const {
    progress().enter(Phase::warmup);
    do_checked_launch(session, kernel, out, {key});
  }

  Session session;
  Kernel kernel;
  Buffer out;
};

const SecondDriver* second_driver = nullptr;

Metrics open_second(const ProbeCall& call) {
  second_driver = new SecondDriver(call.order->axes);
  second_driver->work(1);
  return {};
}

Metrics close_second(const ProbeCall& /*call*/) {
  second_driver->work(2);
  progress().enter(Phase::teardown);
  delete std::exchange(second_driver, nullptr);
  cl::check_releases();
  return {};
}

const RegisterProbe opening("other-driver-arrives", open_second);
const RegisterProbe closing("other-driver-departs", close_second);

}  // namespace
}  // namespace clrig::second_driver_probe
