#include "kernels/launch.hpp"

#include <array>

#include "benchmarks/worker/session.hpp"
#include "benchmarks/worker/workload.hpp"
#include "benchmarks/workloads/digest.hpp"
#include "kernels/digest.hpp"

namespace clrig {
namespace {

class LaunchWorkload : public Workload {
 public:
  static WorkloadInfo describe() {
    return {.name = "launch",
            .version = 1,
            .help = "Launch a kernel of one work-item and wait for it: the driver's overhead alone",
            .rate = {"launch_rate", "launches/s", Better::higher, "Kernels launched and waited for"}};
  }

  LaunchWorkload(const FoundDevice& device, const Axes& /*axes*/)
      : session_(device),
        kernel_(session_.build({kernels::digest, kernels::launch}, "launch")),
        digest_(session_.allocate(sizeof expected_)) {
    session_.write<std::uint32_t>(digest_, expected_);
    kernel_.set(0, digest_);
  }

  void step() override {
    kernel_.set(1, ++key_);
    session_.run(kernel_, 1, 1);
    expected_[0] = chain(expected_[0], key_);
  }

  [[nodiscard]] bool relies_on_waits() const override { return true; }
  void read_result() override { session_.expect(digest_, expected_); }
  void verify() override { read_result(); }
  [[nodiscard]] double work_per_step() const override { return 1; }
  [[nodiscard]] std::size_t buffer_bytes() const override { return session_.allocated_bytes(); }

 private:
  Session session_;
  Kernel kernel_;
  Buffer digest_;
  std::array<std::uint32_t, 1> expected_{1};
  std::uint32_t key_ = 0;
};

const Registration<LaunchWorkload> registration;

}  // namespace
}  // namespace clrig
