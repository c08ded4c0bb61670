// The main of every worker.
#include <cstdio>
#include <cstdlib>

#include "benchmarks/worker/serve.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/progress.hpp"

int main() try {
  const auto socket = clrig::environment_variable(clrig::channel_variable);
  if (!socket) {
    std::fputs("This program is started by clrig.\n", stderr);
    return 2;
  }
  clrig::progress().beat();
  // Registered first, so that it runs after the driver's handlers.
  std::atexit(clrig::wait_for_faulted_thread);
  clrig::serve(*socket);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
