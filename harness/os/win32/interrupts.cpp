#include "harness/os/interrupts.hpp"

#include <atomic>

#include "harness/os/signals.hpp"
#include "harness/os/win32/handles.hpp"
#include "harness/util/errors.hpp"

namespace clrig {

using namespace win32;

namespace {

std::atomic<int> caught = 0;

BOOL WINAPI note_event(DWORD event) {
  // A job that a service started is told when someone else logs off.
  if (event == CTRL_LOGOFF_EVENT) return TRUE;
  const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
  interrupt(is_key ? SIGINT : SIGTERM);
  // After the other events, Windows ends the process as soon as this returns.
  if (!is_key) ::Sleep(INFINITE);
  return TRUE;
}

}  // namespace

void win32::interrupt(int signal) {
  caught = signal;
  wake_poll();
}

void catch_interrupts() {
  ::SetConsoleCtrlHandler(note_event, TRUE);
}

void throw_if_interrupted() {
  if (caught != 0) throw Interrupted{caught};
}

}  // namespace clrig
