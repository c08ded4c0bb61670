#include "harness/os/spawn.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>

namespace clrig {
namespace {

// Runs a shell script, and returns what it wrote to standard output.
std::string script_output(const std::string& script, os::SpawnRequest request) {
  auto [reader, writer] = make_pipe();
  request.arguments = {"/bin/sh", "-c", script};
  request.streams[1] = writer.get();
  EXPECT_EQ(os::wait_for_exit(os::spawn(request)), 0);
  writer = Descriptor();
  return read_file("/proc/self/fd/" + std::to_string(reader.get())).value_or("");
}

TEST(Spawn, GivesTheChildItsEnvironmentAndFolder) {
  EXPECT_EQ(script_output("echo $A $HOME; pwd", {.environment = {{"A", "b=c"}}, .folder = "/proc"}),
            "b=c\n/proc\n");
}

TEST(Spawn, ClosesOtherDescriptorsOnlyIfAsked) {
  const Descriptor inherited(::fcntl(STDERR_FILENO, F_DUPFD, 50));
  const std::string script =
      "if [ -e /proc/$$/fd/" + std::to_string(inherited.get()) + " ]; then echo open; fi";
  EXPECT_EQ(script_output(script, {}), "open\n");
  EXPECT_EQ(script_output(script, {.close_other_descriptors = true, .use_vfork = true}), "");
}

TEST(Spawn, ReportsAProgramThatCannotRun) {
  for (const bool vfork : {false, true}) {
    EXPECT_THROW(
        os::spawn({.arguments = {"/nonexistent"}, .close_other_descriptors = true, .use_vfork = vfork}),
        std::system_error);
  }
}

}  // namespace
}  // namespace clrig
