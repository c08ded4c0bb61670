#include "harness/bundle/addresses.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>

#include "harness/util/text.hpp"

namespace clrig::bundle {
namespace {

using namespace masking;

// Longer than any address.
constexpr std::size_t longest_address = 64;

bool is_hex_digit(char letter) {
  return std::isxdigit(static_cast<unsigned char>(letter)) != 0;
}

Text run_of(TextCursor cursor, Text letters) {
  const Text start = cursor.rest.substr(0, longest_address);
  return start.substr(0, start.find_first_not_of(letters));
}

bool is_private_network(const std::array<std::uint8_t, 4>& bytes) {
  return bytes[0] == 10 || (bytes[0] == 172 && bytes[1] / 16 == 1) || (bytes[0] == 192 && bytes[1] == 168) ||
         (bytes[0] == 169 && bytes[1] == 254) || (bytes[0] == 100 && bytes[1] / 64 == 1);
}

bool follows_word_for_version(TextCursor cursor) {
  const std::string word = lower_case(trailing_name(without_trailing(cursor.before, " \t:=\"'(")));
  return any_of_words("version ver ver. release firmware", [&](const auto& one) {
    return word == one || word.ends_with('_' + one) || word.ends_with('-' + one) || word.ends_with("version");
  });
}

std::size_t ipv4_at(TextCursor cursor, const std::set<std::string>& versions) {
  // Cloud hosts are called ip-10-0-0-5.
  const bool in_host_name = cursor.follows("ip-") || cursor.follows("ec2-");
  std::string text(without_trailing(run_of(cursor, in_host_name ? "0123456789-" : "0123456789."), ".-"));
  std::ranges::replace(text, '-', '.');
  std::array<std::uint8_t, 4> bytes{};
  if (::inet_pton(AF_INET, text.c_str(), bytes.data()) != 1 || bytes[0] == 0 || bytes[0] == 127 ||
      is_alphanumeric(cursor.at(text.size())))
    return 0;
  const bool has_port =
      cursor.at(text.size()) == ':' && digits.find(cursor.at(text.size() + 1)) != Text::npos;
  // As in libfoo.so.1.2.3.4, or the last four of five numbers.
  if (cursor.previous() == '.' && !cursor.follows("..")) return 0;
  if (in_host_name || cursor.follows("//") || cursor.follows("@") || has_port) return text.size();
  if (follows_word_for_version(cursor) ||
      std::ranges::any_of(versions, [&](const auto& one) { return one.find(text) != Text::npos; }))
    return 0;
  // As in "driver 1.2.3.4", pocl-1.2.3.4 and /opt/sdk/1.2.3.4.
  const bool is_named = Text("-_/").find(cursor.previous()) != Text::npos || cursor.follows("driver ");
  return is_named && !is_private_network(bytes) ? 0 : text.size();
}

std::size_t ipv6_at(TextCursor cursor) {
  std::string text(without_trailing(run_of(cursor, "0123456789abcdefABCDEF:."), "."));
  if (std::ranges::count(text, ':') < 2 || cursor.follows("::")) return 0;
  // The second try drops the last colon, which may introduce a port or a message.
  for (int tries = 0; tries < 2; ++tries, text.resize(std::min(text.rfind(':'), text.size()))) {
    in6_addr address{};
    if (::inet_pton(AF_INET6, text.c_str(), &address) != 1) continue;
    // C++ has names such as a::b and Face::add, and ::1 is the loopback address.
    const char next = cursor.at(text.size());
    const bool is_address = text.size() >= 6 && text.find_first_of(digits) != Text::npos &&
                            !is_alphanumeric(next) && next != '_' && next != '(';
    return is_address ? text.size() : 0;
  }
  return 0;
}

// Six or more pairs of digits with : or - between them, or three groups of four with dots.
std::size_t mac_at(TextCursor cursor) {
  for (const auto& [separator, width, least] :
       {std::tuple(':', 2U, 6U), std::tuple('-', 2U, 6U), std::tuple('.', 4U, 3U)}) {
    std::size_t groups = 0;
    for (Text rest = cursor.rest; leading(rest.substr(0, width + 1), is_hex_digit).size() == width;) {
      ++groups;
      if (rest.size() == width || rest[width] != separator) break;
      rest.remove_prefix(width + 1);
    }
    if (groups < least) continue;
    const Text text = cursor.rest.substr(0, (groups * (width + 1)) - 1);
    // Without a letter, the last two forms are more likely a date or a version.
    if (!is_alphanumeric(cursor.at(text.size())) &&
        (separator == ':' || std::ranges::any_of(text, is_letter)))
      return text.size();
  }
  return 0;
}

}  // namespace

std::size_t address_at(TextCursor cursor, const std::set<std::string>& versions) {
  if (is_alphanumeric(cursor.previous()) || (!is_hex_digit(cursor.at(0)) && cursor.at(0) != ':')) return 0;
  return std::max({ipv6_at(cursor), mac_at(cursor), ipv4_at(cursor, versions)});
}

}  // namespace clrig::bundle
