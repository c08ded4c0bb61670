// The program of a temporary Windows service. Like HTCondor's, it runs as LocalSystem and starts the job as
// its child. It takes its one order from a pipe that only clrig's user and the administrators can open.
#include <cstdio>

#include "harness/os/service.hpp"
#include "harness/process/parent.hpp"

namespace clrig {
namespace {

void serve(const fs::path& socket) {
  HarnessChannel harness(connect_to(socket));
  harness.send(ServiceStarted{to_entries(own_environment())});
  const auto order = harness.receive();
  if (!order) return;
  try {
    os::keep_exit_statuses();
    const int pid = start_child(std::get<Spawn>(*order));
    harness.send(Spawned{pid});
    if (const auto status = wait_for_child(pid, harness)) harness.send(Exited{pid, *status});
  } catch (const std::exception& error) {
    harness.send(Refused{error.what()});
  }
  os::kill_descendants();
}

}  // namespace
}  // namespace clrig

int main(int argc, char** argv) try {
  const auto words = clrig::arguments_of(argc, argv);
  return clrig::os::run_as_service([&] { clrig::serve(words.at(1)); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
