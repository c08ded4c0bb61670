#include <algorithm>

#include "harness/cli/run.hpp"
#include "harness/gate/ctest_step.hpp"
#include "harness/os/console.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/output/terminal.hpp"

namespace clrig {
namespace {

// `words` begins with the name that the program was started under.
int dispatch(const Words& words) {
  const auto from = [&](std::ptrdiff_t first) {
    return Words(words.begin() + std::min(first, std::ssize(words)), words.end());
  };
  catch_interrupts();
  prepare_output();
  int status = 0;
  if (!words.empty() && fs::path(words[0]).filename() == "clrig-gate") {
    status = static_cast<int>(gate::run_gate(from(1), parse_run_for_gate).status);
  } else if (words.size() > 1 && words[1] == "ctest-step") {
    status = gate::run_ctest_step(from(2), parse_run_for_gate);
  } else if (const CommandAction chosen = parse_command_line(from(1))) {
    status = static_cast<int>(chosen());
  }
  throw_if_interrupted();
  return status;
}

}  // namespace
}  // namespace clrig

int main(int argc, char** argv) try {
  return clrig::dispatch(clrig::arguments_of(argc, argv));
} catch (const clrig::Interrupted& interrupted) {
  return 128 + interrupted.signal;
} catch (const std::exception& error) {
  clrig::print_error(error.what());
  return static_cast<int>(clrig::status_of(error));
}
