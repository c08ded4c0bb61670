#include "harness/process/output_tail.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

namespace clrig {
namespace {

constexpr std::size_t kept_bytes = 65536;

Descriptor open_pipe(const fs::path& path) {
  if (::mkfifo(path.c_str(), 0600) != 0) throw_errno("cannot make " + path.string());
  // As a writer too, so that it never reads as closed.
  return open_file(path, O_RDWR | O_NONBLOCK);
}

}  // namespace

OutputTail::OutputTail(fs::path path) : path_(std::move(path)), pipe_(open_pipe(path_)) {}

void OutputTail::drain() {
  std::array<char, kept_bytes> chunk{};
  const auto count = ::read(pipe_.get(), chunk.data(), chunk.size());
  if (count <= 0) return;
  text_.append(chunk.data(), static_cast<std::size_t>(count));
  if (text_.size() > kept_bytes) text_.erase(0, text_.size() - kept_bytes);
}

}  // namespace clrig
