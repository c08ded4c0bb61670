#include "harness/os/posix.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace clrig {

void throw_errno(const std::string& attempt) {
  throw std::system_error(errno, std::generic_category(), attempt);
}

Descriptor open_file(const fs::path& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file) throw_errno("cannot open " + path.string());
  return file;
}

Descriptor open_folder(const fs::path& path) {
  return open_file(path, O_RDONLY | O_DIRECTORY);
}

Descriptor open_to_read(const fs::path& path, Blocking blocking) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | (blocking == Blocking::no ? O_NONBLOCK : 0)));
}

std::optional<std::size_t> read_some(const Descriptor& file, std::span<char> into) {
  const auto count = TEMP_FAILURE_RETRY(::read(file.get(), into.data(), into.size()));
  return count < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(count));
}

bool seek_to(const Descriptor& file, std::size_t offset) {
  return ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) >= 0;
}

void write_all(const Descriptor& file, std::string_view bytes, const fs::path& name) {
  while (!bytes.empty()) {
    const auto written = ::write(file.get(), bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      throw_errno("cannot write " + name.string());
    }
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC), bytes, path);
}

std::optional<std::string> read_file(const fs::path& path) {
  const Descriptor file = open_to_read(path, Blocking::yes);
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 16384> chunk{};
  while (const auto count = read_some(file, chunk)) {
    if (*count == 0) return text;
    text.append(chunk.data(), *count);
  }
  return std::nullopt;
}

bool can_access(const fs::path& path, Access access) {
  constexpr std::array modes{R_OK, W_OK, X_OK};
  return ::access(path.c_str(), modes.at(static_cast<std::size_t>(access))) == 0;
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void set_environment_variable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    ::setenv(name.c_str(), value->c_str(), 1);
  } else {
    ::unsetenv(name.c_str());
  }
}

void add_environment_variables(const Environment& variables, bool replace) {
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), replace ? 1 : 0);
}

int thread_id() {
  return ::gettid();
}

bool is_program_error(int signal) {
  return contains(std::array{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}, signal);
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

std::string errno_text(int error) {
  const char* text = ::strerrordesc_np(error);
  return text != nullptr ? text : "error " + std::to_string(error);
}

}  // namespace clrig
