#include "harness/config/text_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "harness/os/interrupts.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

// For a writer that a script started at the same time as clrig.
constexpr std::chrono::seconds wait_for_writer{1};

[[noreturn]] void cannot_read(const fs::path& path, std::string_view cause) {
  throw UsageError(fmt::format("cannot read {}: {}", path.string(), cause));
}

std::string bounded_bytes(const fs::path& path) {
  // Opening a named pipe would otherwise block, deaf to signals, until someone wrote to it.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) cannot_read(path, std::strerror(errno));
  std::vector<pollfd> watched{{file.get(), POLLIN, 0}};
  const Time deadline = Clock::now() + wait_for_writer;
  while (watched[0].revents == 0 && Clock::now() < deadline) wait_for_events(watched, deadline);

  std::string bytes;
  std::array<char, 16384> chunk{};
  while (bytes.size() <= most_text_mib << 20U) {
    const auto count = ::read(file.get(), chunk.data(), chunk.size());
    if (count > 0) {
      bytes.append(chunk.data(), static_cast<std::size_t>(count));
    } else if (count == 0) {
      if (bytes.empty() && watched[0].revents == 0) cannot_read(path, "it is a pipe that nothing writes to");
      return bytes;
    } else if (errno == EAGAIN || errno == EINTR) {
      wait_for_events(watched, Clock::now() + wait_for_writer);
    } else {
      cannot_read(path, std::strerror(errno));
    }
  }
  cannot_read(path, fmt::format("it is over the limit of {} MiB", most_text_mib));
}

// Converts as far as the input is valid, and leaves the rest in it. One side is wchar_t, so the output
// has no more units than the input has bytes.
template <class Text>
Text convert_valid(std::string_view& input, const char* from, const char* to) {
  iconv_t opened = ::iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) throw_errno(fmt::format("cannot convert from {}", from));
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);

  constexpr std::size_t unit = sizeof(typename Text::value_type);
  Text output(input.size(), 0);
  // Only read.
  auto* source = const_cast<char*>(input.data());
  auto* target = reinterpret_cast<char*>(output.data());
  std::size_t unread = input.size();
  std::size_t room = output.size() * unit;
  if (unread > 0) ::iconv(converter.get(), &source, &unread, &target, &room);
  input.remove_prefix(input.size() - unread);
  output.resize(output.size() - (room / unit));
  return output;
}

}  // namespace

std::wstring read_text_file(const fs::path& path) {
  const std::string bytes = bounded_bytes(path);
  const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  std::string_view rest = bytes;
  auto text = convert_valid<std::wstring>(rest, wide ? "UTF-16" : "UTF-8", "WCHAR_T");

  const auto end =
      std::ranges::find_if(text, [](wchar_t letter) { return letter == 0 || letter > 0x10ffff; });
  if (end == text.end() && rest.empty()) return text.erase(0, text.starts_with(L'\ufeff') ? 1 : 0);
  std::string cause = "the UTF-16 is damaged or cut short";
  if (end != text.end()) {
    cause = "this is not text, or is UTF-32, or UTF-16 without a byte-order mark";
  } else if (!wide) {
    cause = fmt::format("byte 0x{:02X} is not UTF-8, and may be Latin-1 or a Windows code page",
                        static_cast<unsigned char>(rest[0]));
  }
  throw UsageError(fmt::format("{}:{}: {}; save the file as UTF-8", path.string(),
                               1 + std::count(text.begin(), end, L'\n'), cause));
}

std::string encoded_like(std::string_view original, std::wstring_view text) {
  const std::string mark(original.substr(0, 2));
  if (mark != "\xff\xfe" && mark != "\xfe\xff")
    return (original.starts_with("\ufeff") ? "\ufeff" : "") + to_utf8(text);
  std::string_view bytes(reinterpret_cast<const char*>(text.data()), text.size() * sizeof(wchar_t));
  return mark + convert_valid<std::string>(bytes, "WCHAR_T", mark[0] == '\xff' ? "UTF-16LE" : "UTF-16BE");
}

std::wstring from_utf8(std::string_view bytes) {
  return convert_valid<std::wstring>(bytes, "UTF-8", "WCHAR_T");
}

std::string to_utf8(std::wstring_view text) {
  std::string_view bytes(reinterpret_cast<const char*>(text.data()), text.size() * sizeof(wchar_t));
  return convert_valid<std::string>(bytes, "WCHAR_T", "UTF-8");
}

bool is_utf8(std::string_view bytes) {
  convert_valid<std::wstring>(bytes, "UTF-8", "WCHAR_T");
  return bytes.empty();
}

}  // namespace clrig
