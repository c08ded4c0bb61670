#include "harness/process/output_tail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/masking/secrets.hpp"
#include "harness/os/socket.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

constexpr std::size_t kept_bytes = 65536;

}  // namespace

OutputTail::OutputTail(fs::path path) : path_(std::move(path)), pipe_(make_named_pipe(path_)) {}

void OutputTail::drain() {
  std::array<char, kept_bytes> chunk{};
  const std::size_t count = read_named_pipe(pipe_, chunk);
  if (count == 0) return;
  bytes_.append(chunk.data(), count);
  if (bytes_.size() > 2 * kept_bytes) bytes_.erase(0, bytes_.size() - (2 * kept_bytes));
  text_.reset();
}

const std::string& OutputTail::text() const {
  if (text_) return *text_;
  const auto excess = [](const std::string& text) { return text.size() - std::min(text.size(), kept_bytes); };
  std::string text;
  for (const char byte : masking::known_secrets().masked(bytes_, excess(bytes_))) {
    text +=
        is_binary_byte(byte) ? fmt::format("\\x{:02x}", static_cast<unsigned char>(byte)) : std::string{byte};
  }
  return text_.emplace(text.substr(excess(text)));
}

}  // namespace clrig
