#include "harness/os/system.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace clrig {

void throw_errno(const std::string& attempt) {
  throw std::system_error(errno, std::generic_category(), attempt);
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

void write_all(const Descriptor& file, std::string_view bytes, const fs::path& name) {
  while (!bytes.empty()) {
    const auto written = write_some(file, bytes);
    if (!written) throw_errno("cannot write " + name.string());
    bytes.remove_prefix(*written);
  }
}

}  // namespace clrig
