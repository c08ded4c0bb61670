#include "benchmarks/workloads/command/captured_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include "harness/util/words.hpp"

namespace clrig::command {
namespace {

// Patterns see only the beginning of a longer line.
constexpr std::size_t longest_line = 65536;
constexpr std::size_t largest_copy = std::size_t{256} << 20U;
// Output is data once it has this many binary bytes, and they are a sixteenth of it. Random bytes have more
// than that share, and words that end in NULs have less.
constexpr std::size_t least_binary_bytes = 256;
constexpr std::size_t bytes_per_binary_byte = 16;
constexpr std::size_t longest_text_after_data = 4096;
// A longer line is left out whole, since a secret that was cut in two would not be masked.
constexpr std::size_t longest_quoted_line = 300;

}  // namespace

Digest::Digest(const std::string& like) {
  if (like.size() == MD5_DIGEST_STRING_LENGTH - 1) {
    MD5Init(&state_.emplace<MD5_CTX>());
  } else {
    SHA256Init(&state_.emplace<SHA2_CTX>());
  }
}

void Digest::add(std::string_view bytes) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  if (auto* md5 = std::get_if<MD5_CTX>(&state_)) {
    MD5Update(md5, data, bytes.size());
  } else {
    SHA256Update(&std::get<SHA2_CTX>(state_), data, bytes.size());
  }
}

std::string Digest::finish() {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> text{};
  auto* md5 = std::get_if<MD5_CTX>(&state_);
  return md5 != nullptr ? MD5End(md5, text.data()) : SHA256End(&std::get<SHA2_CTX>(state_), text.data());
}

CapturedOutput::CapturedOutput(const Command& command, const fs::path& copy) : copy_path_(copy) {
  if (command.figure) figure_.pattern.emplace(*command.figure);
  if (command.number) number_.pattern.emplace(*command.number);
  if (command.digest && !command.output) digest_.emplace(*command.digest);
  if (!command.check.empty()) copy_ = open_file(copy, O_WRONLY | O_CREAT | O_TRUNC);
}

void CapturedOutput::add(OutputStream stream, std::string_view bytes) {
  const bool is_out = stream == OutputStream::out;
  if (is_out && digest_) digest_->add(bytes);
  if (is_out) {
    pass_unless_data(bytes);
  } else {
    pass_to_harness(bytes);
  }
  if (is_out && copy_) {
    copied_ += bytes.size();
    if (copied_ > largest_copy) {
      throw std::runtime_error(
          "the program wrote over 256 MiB to standard output, which is more than is kept for a checking "
          "command; have it write to a file in {scratch}");
    }
    write_all(copy_, bytes, copy_path_);
  }
  std::string& end = ends_.at(static_cast<std::size_t>(stream));
  end += bytes.substr(bytes.size() - std::min(bytes.size(), longest_text_after_data));
  end.erase(0, end.size() - std::min(end.size(), longest_text_after_data));
  if (!figure_.pattern && !number_.pattern) return;
  std::string& line = lines_.at(static_cast<std::size_t>(stream));
  for (const char letter : bytes) {
    // Progress lines end in a carriage return.
    if (letter == '\n' || letter == '\r') {
      search(line);
    } else if (line.size() < longest_line) {
      line += letter;
    }
  }
}

// Binary data would push the program's messages out of the part of the output that the harness keeps.
void CapturedOutput::pass_unless_data(std::string_view bytes) {
  if (out_is_data_) return;
  out_bytes_ += bytes.size();
  binary_bytes_ += static_cast<std::size_t>(std::ranges::count_if(bytes, is_binary_byte));
  out_is_data_ = binary_bytes_ >= least_binary_bytes && binary_bytes_ * bytes_per_binary_byte >= out_bytes_;
  const std::string_view text(bytes.begin(), std::ranges::find_if(bytes, is_binary_byte));
  pass_to_harness(out_is_data_ ? text.substr(0, text.rfind('\n') + 1) : bytes);
}

void CapturedOutput::close() {
  // Lines of text after the data, such as an error message.
  if (const std::string& end = ends_[0]; out_is_data_ && end.ends_with('\n')) {
    const auto data_end = std::ranges::find_if(std::views::reverse(end), is_binary_byte).base();
    pass_to_harness({data_end == end.begin() ? std::ranges::find(end, '\n') + 1 : data_end, end.end()});
  }
  for (auto& line : lines_) search(line);
}

std::string CapturedOutput::last_lines() const {
  std::string lines;
  for (std::string end : ends_) {
    end.erase(end.find_last_not_of(" \t\r\n") + 1);
    const std::string line = end.substr(end.find_last_of("\r\n") + 1);
    if (!line.empty() && line.size() <= longest_quoted_line && std::ranges::none_of(line, is_binary_byte))
      lines += '\n' + line;
  }
  return lines;
}

void CapturedOutput::search(std::string& line) {
  for (Search* one : {&figure_, &number_}) {
    if (const auto found = one->pattern ? one->pattern->find_in(line) : std::nullopt)
      one->found = number_at(line, *found);
  }
  line.clear();
}

void pass_to_harness(std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

}  // namespace clrig::command
