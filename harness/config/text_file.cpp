#include "harness/config/text_file.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <memory>

#include "harness/os/files.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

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
  const std::string bytes = read_bounded_input(path, most_text_mib);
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
