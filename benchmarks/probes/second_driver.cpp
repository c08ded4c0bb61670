// Checked work on another driver than the cell's, in the same process.
#include "benchmarks/probes/checked_launch.hpp"
#include "benchmarks/worker/probe.hpp"

namespace clrig::second_driver_probe {
namespace {

struct Lodger {
  explicit Lodger(const Axes& axes)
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

const Lodger* lodger = nullptr;

Metrics arrive(const ProbeCall& call) {
  lodger = new Lodger(call.order->axes);
  lodger->work(1);
  return {};
}

Metrics depart(const ProbeCall& /*call*/) {
  lodger->work(2);
  progress().enter(Phase::teardown);
  delete std::exchange(lodger, nullptr);
  cl::check_releases();
  return {};
}

const RegisterProbe arriving("other-driver-arrives", arrive);
const RegisterProbe departing("other-driver-departs", depart);

}  // namespace
}  // namespace clrig::second_driver_probe
