#include "harness/config/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "harness/os/files.hpp"
#include "harness/os/text_encoding.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

// A byte-order mark is converted like any other character.
const char* encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  return bytes.starts_with("\xfe\xff") ? "UTF-16BE" : "UTF-8";
}

constexpr std::string_view byte_order_mark = "\ufeff";

}  // namespace

std::string read_text_file(const fs::path& path) {
  const std::string bytes = read_bounded_input(path, most_text_mib);
  std::string_view rest = bytes;
  std::string text = convert_valid(rest, encoding_of(bytes), "UTF-8");
  // iconv lets through the first bytes of code points beyond Unicode.
  const auto end = std::ranges::find_if(text, [](unsigned char byte) { return byte == 0 || byte > 0xf4; });
  if (end == text.end() && rest.empty())
    return text.erase(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);

  std::string cause = "the UTF-16 is damaged or cut short";
  if (end != text.end()) {
    cause = "this is not text, or is UTF-32, or UTF-16 without a byte-order mark";
  } else if (std::string_view(encoding_of(bytes)) == "UTF-8") {
    cause = fmt::format("byte 0x{:02X} is not UTF-8, and may be Latin-1 or a Windows code page",
                        static_cast<unsigned char>(rest[0]));
  }
  throw UsageError("{}:{}: {}; save the file as UTF-8", path.string(),
                   1 + std::count(text.begin(), end, '\n'), cause);
}

std::string encoded_like(std::string_view original, std::string text) {
  const char* encoding = encoding_of(original);
  if (std::string_view(encoding) != "UTF-8" || original.starts_with(byte_order_mark))
    text.insert(0, byte_order_mark);
  std::string_view input = text;
  return convert_valid(input, "UTF-8", encoding);
}

bool is_utf8(std::string_view bytes) {
  convert_valid(bytes, "UTF-8", "UTF-8");
  return bytes.empty();
}

}  // namespace clrig
