// The main of every worker.
#include <cstdio>
#include <cstdlib>

#include "benchmarks/worker/serve.hpp"
#include "harness/os/write_limits.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig {
namespace {

// Before a driver is loaded, since threads that exist already would not be limited.
void limit_writes() {
  const auto listed = environment_variable(writable_variable);
  if (!listed) return;
  const fs::path own = fs::path(environment_variable(progress_variable).value_or("")).parent_path();
  std::vector<fs::path> folders{own, "/dev", "/proc"};
  append_all(folders, split(*listed, '\n'));
  set_environment_variable(temporary_variable, own.string());
  limit_writes_to(folders);
}

}  // namespace
}  // namespace clrig

int main() try {
  const auto socket = clrig::environment_variable(clrig::channel_variable);
  if (!socket) {
    std::fputs("This program is started by clrig.\n", stderr);
    return 2;
  }
  clrig::progress().beat();
  clrig::limit_writes();
  // Registered first, so that it runs after the driver's handlers.
  std::atexit(clrig::wait_for_faulted_thread);
  clrig::serve(*socket);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
