// File descriptors, and the basic system calls that every clrig process needs.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/util/aliases.hpp"
#include "harness/util/words.hpp"

namespace clrig {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  // -1 if there is none, which poll() skips.
  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Throws std::system_error for errno, with `attempt` ("cannot open x") in front.
[[noreturn]] void throw_errno(const std::string& attempt);

// Throws on failure. No child inherits the descriptor.
Descriptor open_file(const fs::path& path, int flags);
void write_all(const Descriptor& file, std::string_view bytes, const fs::path& name);
void write_file(const fs::path& path, std::string_view bytes);
// Absent if the file cannot be read, with errno telling why.
std::optional<std::string> read_file(const fs::path& path);

enum class Access : std::uint8_t { read, write, execute };
// Whether this process has that permission. If not, errno tells why.
bool can_access(const fs::path& path, Access access);
// The end to read, and the end to write. No child inherits them.
std::pair<Descriptor, Descriptor> make_pipe();

// Absent if the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);

// Removes the variable if `value` is absent.
void set_environment_variable(const std::string& name, const std::optional<std::string>& value);

// The kernel's id of the calling thread.
int thread_id();
// "SIGSEGV".
std::string signal_name(int signal);

}  // namespace clrig
