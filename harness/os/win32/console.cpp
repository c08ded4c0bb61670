#include "harness/os/console.hpp"

#include <cstdio>
#include <cstdlib>

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

void prepare_output() {
  std::setvbuf(stderr, nullptr, _IONBF, 0);
  static const UINT before = ::GetConsoleOutputCP();
  if (::SetConsoleOutputCP(CP_UTF8) != 0) std::atexit([] { ::SetConsoleOutputCP(before); });
}

std::optional<std::size_t> terminal_columns() {
  HANDLE errors = ::GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (::GetConsoleMode(errors, &mode) == 0 ||
      ::SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) == 0 ||
      ::GetConsoleScreenBufferInfo(errors, &screen) == 0)
    return std::nullopt;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

}  // namespace clrig
