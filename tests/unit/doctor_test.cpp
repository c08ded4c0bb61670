// States that only the host's root can set up. The rest are in tests/system/test_doctor*.py.
#include <gmock/gmock.h>

#include "harness/doctor/diagnose.hpp"

namespace clrig::doctor {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

HostFacts nvidia_host(const ClosedNode& node, bool has_gpu) {
  DriverFacts driver{.driver = {"nvidia"}, .library = "/usr/lib/libnvidia-opencl.so.1"};
  if (has_gpu) {
    driver.listing.devices = {{"GPU-0"}};
    driver.kernels["GPU-0"] = std::nullopt;
  }
  return {.user = "ada", .about_programs = false, .drivers = {driver}, .nodes = {node}};
}

TEST(Doctor, ANodeThatASchedulerWithholdsIsAFaultOnlyIfNoGpuIsLeft) {
  const ClosedNode node{.path = "/dev/nvidia1", .mode = 0666, .withheld = true};
  EXPECT_THAT(diagnose(nvidia_host(node, true)).findings, IsEmpty());
  EXPECT_THAT(diagnose(nvidia_host(node, false)).findings,
              ElementsAre(Field(&Finding::remedy, HasSubstr("ask the scheduler"))));
}

TEST(Doctor, TheRemedyForAGroupsNodeIsToJoinTheGroup) {
  const ClosedNode node{.path = "/dev/nvidia1", .owner = "root", .group = "video", .mode = 0660};
  EXPECT_THAT(diagnose(nvidia_host(node, true)).findings,
              ElementsAre(Field(&Finding::remedy, HasSubstr("usermod -aG video ada"))));
}

}  // namespace
}  // namespace clrig::doctor
