#include "harness/os/text_encoding.hpp"

#include <algorithm>
#include <cstring>

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

namespace {

std::string in_byte_order(std::string bytes, std::string_view encoding) {
  for (std::size_t i = 0; encoding == "UTF-16BE" && i + 1 < bytes.size(); i += 2)
    std::swap(bytes[i], bytes[i + 1]);
  return bytes;
}

std::wstring decoded(std::string_view bytes, std::string_view encoding) {
  if (encoding == "UTF-8") return wide(bytes);
  std::wstring text(bytes.size() / 2, L'\0');
  std::memcpy(text.data(), in_byte_order(std::string(bytes), encoding).data(), 2 * text.size());
  return text;
}

std::string encoded(std::wstring_view text, std::string_view encoding) {
  if (encoding == "UTF-8") return narrow(text);
  return in_byte_order({reinterpret_cast<const char*>(text.data()), 2 * text.size()}, encoding);
}

}  // namespace

// Windows replaces what is invalid and does not say where. So the valid part is what survives being converted
// back.
std::string convert_valid(std::string_view& input, const char* from, const char* to) {
  std::wstring text = decoded(input, from);
  const std::string again = encoded(wide(narrow(text)), from);
  if (again != input) {
    // The replacement may begin with the same bytes as what it replaces.
    const auto same = std::ranges::mismatch(again, input).in1 - again.begin();
    text = wide(narrow(decoded(input.substr(0, static_cast<std::size_t>(same)), from)));
    while (!input.starts_with(encoded(text, from))) text.pop_back();
  }
  input.remove_prefix(encoded(text, from).size());
  return encoded(text, to);
}

}  // namespace clrig
