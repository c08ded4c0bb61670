// What the files of this folder share: handles, errors, wide strings and security descriptors.
#pragma once

#include <windows.h>
// After windows.h.
#include <shellapi.h>

#include <memory>
#include <string>
#include <vector>

#include "harness/os/system.hpp"
#include "harness/util/clock.hpp"

namespace clrig::win32 {

inline HANDLE handle_of(int descriptor) {
  return LongToHandle(descriptor);
}
inline HANDLE handle_of(const Descriptor& descriptor) {
  return handle_of(descriptor.get());
}
// Takes either of the two values that stand for no handle.
inline Descriptor owned(HANDLE handle) {
  return Descriptor(handle == nullptr ? -1 : HandleToLong(handle));
}

// As on Linux, an open file keeps nobody from reading, writing, renaming or deleting it.
inline constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

struct LocalDeleter {
  void operator()(void* memory) const { ::LocalFree(memory); }
};
template <class T>
using Local = std::unique_ptr<T, LocalDeleter>;

// Throws std::system_error for GetLastError(), with `attempt` in front.
[[noreturn]] void throw_last_error(const std::string& attempt);
// Sets errno from GetLastError() unless the call succeeded, and returns whether it did.
bool with_errno(bool succeeded);
std::string error_text(DWORD error);

std::wstring wide(std::string_view utf8);
std::string narrow(std::wstring_view text);
// Reads "NAME=VALUE\0...\0".
Environment from_block(const wchar_t* block);
// As CommandLineToArgvW reads it.
std::wstring command_line_of(const Words& arguments);

// Null stands for the program.
fs::path path_of_module(HMODULE module);

// Empty if the process has gone, or is closed to this one.
Descriptor open_process(int pid, DWORD access);
Descriptor token_of(HANDLE process, DWORD access = TOKEN_QUERY);
// A structure such as TOKEN_USER, from this process's token.
std::vector<char> token_information(TOKEN_INFORMATION_CLASS kind);
PSID own_sid();
// "S-1-5-18".
std::string sid_text(PSID sid);
// "NT AUTHORITY\SYSTEM".
std::string account_name(PSID sid);
// Lets an administrator look into and end a service's processes. Does nothing for anyone else.
void enable_debug_privilege();
// For an object, and all in it, that only this user, LocalSystem and the administrators may use.
SECURITY_ATTRIBUTES* private_access();

Descriptor make_timer();
void set_timer(const Descriptor& timer, Time time);
// Ends the current or next poll_until(). Any thread may call it.
void wake_poll();
// Drops what poll_until() keeps for a descriptor that is being closed.
void forget_pipe(int descriptor);
// Makes the next throw_if_interrupted() throw.
void interrupt(int signal);
// Asks the services that start_service() started to stop, and waits for them or ends them.
void stop_services();

// The wait status of a process that was sent that signal. Codes with bit 29 are left to applications.
constexpr DWORD status_for_signal(int signal) {
  return 0xE0C10000U | static_cast<DWORD>(signal);
}

}  // namespace clrig::win32
