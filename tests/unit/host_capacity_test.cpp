#include "harness/os/host_capacity.hpp"

#include <gtest/gtest.h>

#include <fstream>

namespace clrig {
namespace {

// A host with 10,000 MiB, 6,000 of them available, and processes that take 100 MiB and 10 threads.
class HostCapacityTest : public testing::Test {
 protected:
  void SetUp() override {
    write("proc/meminfo", "MemTotal: 10240000 kB\nMemFree: 1 kB\nMemAvailable: 6144000 kB\n");
    write("proc/loadavg", "0.1 0.2 0.3 1/200 999\n");
    write("proc/sys/kernel/pid_max", "4194304\n");
  }
  void TearDown() override { fs::remove_all(root_); }

  void write(const fs::path& file, const std::string& text) const {
    fs::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text;
  }
  [[nodiscard]] std::string room() const {
    const HostCapacity left = host_capacity({100, 10, 200}, 0.125, root_);
    return std::to_string(left.processes) + ' ' + left.resource;
  }
  [[nodiscard]] HostMemory memory() const { return host_memory(root_); }

 private:
  fs::path root_ = fs::temp_directory_path() / ("host-room-" + std::to_string(::getpid()));
};

TEST_F(HostCapacityTest, LeavesTheReserveAndRoomForTwoMore) {
  EXPECT_EQ(room(), "45 host-memory");
}

TEST_F(HostCapacityTest, ObeysAGroupAboveItsOwnAndCountsItsCacheAsFree) {
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", std::to_string(1600 << 20));
  write("sys/fs/cgroup/job/memory.current", std::to_string(900 << 20));
  write("sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file " + std::to_string(500 << 20));
  EXPECT_EQ(room(), "8 host-memory");
}

TEST_F(HostCapacityTest, AGroupThatIsFullOfCachedFilesHasFreeMemory) {
  write("proc/self/cgroup", "0::/job\n");
  write("sys/fs/cgroup/job/memory.max", std::to_string(1000 << 20));
  write("sys/fs/cgroup/job/memory.current", std::to_string(1000 << 20));
  write("sys/fs/cgroup/job/memory.stat", "inactive_file 0\nactive_file " + std::to_string(900 << 20));
  EXPECT_DOUBLE_EQ(memory().limit_mib, 1000);
  EXPECT_DOUBLE_EQ(memory().free_mib, 880);
}

TEST_F(HostCapacityTest, ObeysStrictOvercommit) {
  write(
      "proc/meminfo",
      "MemTotal: 10240000 kB\nMemAvailable: 6144000 kB\nCommitLimit: 4096000 kB\nCommitted_AS: 2560000 kB\n");
  write("proc/sys/vm/overcommit_memory", "2\n");
  EXPECT_EQ(room(), "3 host-memory");
}

TEST_F(HostCapacityTest, ObeysTheOlderHierarchyAndProcessLimits) {
  write("proc/self/cgroup", "4:memory:/\n3:pids:/job\n");
  write("sys/fs/cgroup/pids/job/pids.max", "160\n");
  write("sys/fs/cgroup/pids/job/pids.current", "40\n");
  EXPECT_EQ(room(), "8 host-processes");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", std::to_string(1000 << 20));
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", std::to_string(990 << 20));
  EXPECT_EQ(room(), "0 host-memory");
}

}  // namespace
}  // namespace clrig
