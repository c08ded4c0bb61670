// The little of POSIX that every clrig process needs.
#pragma once

#include <unistd.h>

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

// Never inherited by children.
Descriptor open_file(const fs::path& path, int flags);
void write_all(const Descriptor& file, std::string_view bytes, const fs::path& name);
// Absent if the file cannot be read, with errno telling why.
std::optional<std::string> read_file(const fs::path& path);

// Absent if the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);

// "SIGSEGV".
std::string signal_name(int signal);

}  // namespace clrig
