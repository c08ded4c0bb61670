#include "harness/cli/options.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/process/interrupts.hpp"

namespace clrig {
namespace {

Exit dispatch(Words words) {
  const Action chosen = parse_command_line(std::move(words));
  if (!chosen) return Exit::ok;
  catch_interrupts();
  const Exit status = chosen();
  throw_if_interrupted();
  return status;
}

}  // namespace
}  // namespace clrig

int main(int argc, char** argv) try {
  return static_cast<int>(clrig::dispatch({argv + std::min(argc, 1), argv + argc}));
} catch (const clrig::Interrupted& interrupted) {
  return 128 + interrupted.signal;
} catch (const clrig::UsageError& error) {
  clrig::complain(error.what());
  return static_cast<int>(clrig::Exit::usage);
} catch (const std::exception& error) {
  clrig::complain(error.what());
  return static_cast<int>(clrig::Exit::unable);
}
