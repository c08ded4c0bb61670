#include "harness/os/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "harness/os/interrupts.hpp"

namespace clrig {

void prepare_output() {}

std::optional<std::size_t> terminal_columns() {
  if (::isatty(STDERR_FILENO) == 0) return std::nullopt;
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col;
}

bool is_input_terminal() {
  return ::isatty(STDIN_FILENO) != 0;
}

std::string read_typed_line() {
  std::vector<Watched> input{{STDIN_FILENO}};
  while (!input[0].is_ready) wait_for_events(input, Time::max());
  std::array<char, 256> line{};
  const auto size = ::read(STDIN_FILENO, line.data(), line.size());
  return {line.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

}  // namespace clrig
