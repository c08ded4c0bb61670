// A rank wrapper stands between a launcher, such as mpiexec, and one worker. Only a parent learns how a
// process ended, and launchers mix their ranks' output, so the rank wrapper is that parent for clrig. The
// worker inherits everything that the launcher set up: variables, descriptors, process group and binding.
#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "harness/os/spawn.hpp"
#include "harness/process/parent.hpp"

namespace clrig {
namespace {

// The order's variables are added to the launcher's.
int start(const Spawn& order) {
  Environment environment = from_entries(order.environment);
  environment.merge(own_environment());
  const Descriptor output = open_for_output(order.output);
  return os::spawn({.arguments = order.arguments,
                    .environment = std::move(environment),
                    .streams = {-1, output.get(), output.get()}});
}

int serve(const fs::path& socket) {
  HarnessChannel harness(connect_to(socket));
  const auto order = harness.receive();
  if (!order) return EXIT_FAILURE;

  os::keep_exit_statuses();
  const int pid = start(std::get<Spawn>(*order));
  harness.send(Spawned{pid});
  const auto status = wait_for_child(pid, harness);
  if (status) harness.send(Exited{pid, *status});
  if (status == 0) return EXIT_SUCCESS;
  // The launcher would answer a failure by killing the other ranks, and hide which one failed first.
  while (harness.receive()) {
  }
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace clrig

int main(int argc, char** argv) try {
  return argc == 2 ? clrig::serve(argv[1]) : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
