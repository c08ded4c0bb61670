// File descriptors, and the basic system calls that every clrig process needs. Each header in this folder is
// implemented in posix/ and in win32/, apart from what is marked "Linux only".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "harness/os/conventions.hpp"
#include "harness/util/aliases.hpp"
#include "harness/util/words.hpp"

namespace clrig {

// On Windows the number is a HANDLE, of which only 32 bits are significant.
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
    if (fd_ >= 0) close();
  }

  // -1 if there is none, which a wait skips.
  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  void close() const;

  int fd_ = -1;
};

// Throws std::system_error for errno, with `attempt` ("cannot open x") in front.
[[noreturn]] void throw_errno(const std::string& attempt);

// Takes the flags of <fcntl.h>, and throws on failure. No child inherits the descriptor.
Descriptor open_file(const fs::path& path, int flags);
// The same for a folder, to lock it. Linux only.
Descriptor open_folder(const fs::path& path);
// Whether opening and reading a pipe wait for its writer.
enum class Blocking : bool { no, yes };
// On failure the descriptor is empty, and errno tells why.
Descriptor open_to_read(const fs::path& path, Blocking blocking);
Descriptor standard_input();
// Returns how many bytes were read, which is zero at the end. Absent on failure, with errno telling why.
std::optional<std::size_t> read_some(const Descriptor& file, std::span<char> into);
// False on failure, with errno telling why.
bool seek_to(const Descriptor& file, std::size_t offset);
// Returns how many bytes were written. Absent on failure, with errno telling why.
std::optional<std::size_t> write_some(const Descriptor& file, std::string_view bytes);
void write_all(const Descriptor& file, std::string_view bytes, const fs::path& name);
void write_file(const fs::path& path, std::string_view bytes);
// Absent if the file cannot be read, with errno telling why.
std::optional<std::string> read_file(const fs::path& path);

enum class Access : std::uint8_t { read, write, execute };
// Whether this process has that permission. If not, errno tells why.
bool can_access(const fs::path& path, Access access);
// The end to read, and the end to write. No child inherits them. Linux only.
std::pair<Descriptor, Descriptor> make_pipe();

// Absent if the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);

// Removes the variable if `value` is absent.
void set_environment_variable(const std::string& name, const std::optional<std::string>& value);

// The kernel's id of the calling thread.
int thread_id();
int process_id() noexcept;
// The program's name and arguments, in UTF-8 on Windows.
Words arguments_of(int argc, char** argv);
// Runs no exit handler, and no code of any library.
[[noreturn]] void exit_at_once(int status);
// An errno value in English, whatever locale a driver has set.
std::string errno_text(int error);

}  // namespace clrig
