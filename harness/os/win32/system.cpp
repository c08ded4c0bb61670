#include "harness/os/system.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

namespace {

Descriptor try_to_open(const fs::path& path, int flags) {
  const auto has = [&](int flag) { return (flags & flag) != 0; };
  DWORD access = has(O_WRONLY) ? 0 : GENERIC_READ;
  if (has(O_WRONLY) || has(O_RDWR))
    access |= has(O_APPEND) ? FILE_GENERIC_WRITE & ~FILE_WRITE_DATA : GENERIC_WRITE;
  DWORD disposition = has(O_TRUNC) ? TRUNCATE_EXISTING : OPEN_EXISTING;
  if (has(O_CREAT)) disposition = has(O_TRUNC) ? CREATE_ALWAYS : OPEN_ALWAYS;
  if (has(O_EXCL)) disposition = CREATE_NEW;
  return owned(::CreateFileW(path.c_str(), access, share_all, nullptr, disposition, 0, nullptr));
}

DWORD at_once(std::size_t bytes) {
  return static_cast<DWORD>(std::min<std::size_t>(bytes, std::size_t{1} << 30U));
}

}  // namespace

void Descriptor::close() const {
  // Closing must not change what an earlier call has reported.
  const DWORD error = ::GetLastError();
  forget_pipe(fd_);
  ::CloseHandle(handle_of(fd_));
  ::SetLastError(error);
}

Descriptor open_file(const fs::path& path, int flags) {
  Descriptor file = try_to_open(path, flags);
  if (!file) throw_last_error("cannot open " + path.string());
  return file;
}

Descriptor open_to_read(const fs::path& path, Blocking /*blocking*/) {
  Descriptor file = try_to_open(path, O_RDONLY);
  if (std::error_code ignored; !with_errno(static_cast<bool>(file))) {
    const int error = errno;
    errno = fs::is_directory(path, ignored) ? EISDIR : error;
  }
  return file;
}

Descriptor standard_input() {
  return owned(::GetStdHandle(STD_INPUT_HANDLE));
}

std::optional<std::size_t> read_some(const Descriptor& file, std::span<char> into) {
  DWORD count = 0;
  const bool succeeded = ::ReadFile(handle_of(file), into.data(), at_once(into.size()), &count, nullptr) != 0;
  return with_errno(succeeded || ::GetLastError() == ERROR_BROKEN_PIPE) ? std::optional(count) : std::nullopt;
}

std::optional<std::size_t> write_some(const Descriptor& file, std::string_view bytes) {
  DWORD count = 0;
  return with_errno(::WriteFile(handle_of(file), bytes.data(), at_once(bytes.size()), &count, nullptr) != 0)
             ? std::optional(count)
             : std::nullopt;
}

bool seek_to(const Descriptor& file, std::size_t offset) {
  LARGE_INTEGER place{};
  place.QuadPart = static_cast<LONGLONG>(offset);
  return with_errno(::SetFilePointerEx(handle_of(file), place, nullptr, FILE_BEGIN) != 0);
}

bool can_access(const fs::path& path, Access access) {
  constexpr std::array<DWORD, 3> rights{FILE_READ_DATA, FILE_WRITE_DATA, FILE_EXECUTE};
  return with_errno(static_cast<bool>(
      owned(::CreateFileW(path.c_str(), rights.at(static_cast<std::size_t>(access)), share_all, nullptr,
                          OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr))));
}

std::optional<std::string> environment_variable(const char* name) {
  const std::wstring key = wide(name);
  std::wstring value(::GetEnvironmentVariableW(key.c_str(), nullptr, 0), L'\0');
  value.resize(::GetEnvironmentVariableW(key.c_str(), value.data(), static_cast<DWORD>(value.size())));
  return value.empty() ? std::nullopt : std::optional(narrow(value));
}

void set_environment_variable(const std::string& name, const std::optional<std::string>& value) {
  ::SetEnvironmentVariableW(wide(name).c_str(), value ? wide(*value).c_str() : nullptr);
}

int thread_id() {
  return static_cast<int>(::GetCurrentThreadId());
}

int process_id() noexcept {
  return static_cast<int>(::GetCurrentProcessId());
}

Words arguments_of(int /*argc*/, char** /*argv*/) {
  int count = 0;
  const Local<wchar_t*> words(::CommandLineToArgvW(::GetCommandLineW(), &count));
  return map_to_vector(std::span(words.get(), static_cast<std::size_t>(count)), narrow);
}

void exit_at_once(int status) {
  while (true) ::TerminateProcess(::GetCurrentProcess(), static_cast<UINT>(status));
}

std::string errno_text(int error) {
  return std::strerror(error);
}

}  // namespace clrig
