#include "harness/os/system.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace clrig {

void Descriptor::close() const {
  ::close(fd_);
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

std::optional<std::size_t> write_some(const Descriptor& file, std::string_view bytes) {
  const auto count = TEMP_FAILURE_RETRY(::write(file.get(), bytes.data(), bytes.size()));
  return count < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(count));
}

Descriptor standard_input() {
  return Descriptor(STDIN_FILENO);
}

bool seek_to(const Descriptor& file, std::size_t offset) {
  return ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) >= 0;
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

int thread_id() {
  return ::gettid();
}

int process_id() noexcept {
  return ::getpid();
}

Words arguments_of(int argc, char** argv) {
  return {argv, argv + argc};
}

void exit_at_once(int status) {
  std::_Exit(status);
}

std::string errno_text(int error) {
  const char* text = ::strerrordesc_np(error);
  return text != nullptr ? text : "error " + std::to_string(error);
}

}  // namespace clrig
