#include "harness/os/text_encoding.hpp"

#include <iconv.h>

#include <memory>

#include "harness/os/system.hpp"

namespace clrig {

std::string convert_valid(std::string_view& input, const char* from, const char* to) {
  iconv_t opened = ::iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) throw_errno(std::string("cannot convert from ") + from);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);
  // Between UTF-8 and UTF-16, text at most doubles.
  std::string output(2 * input.size(), '\0');
  // iconv only reads it.
  auto* source = const_cast<char*>(input.data());
  char* target = output.data();
  std::size_t unread = input.size();
  std::size_t room = output.size();
  if (unread > 0) ::iconv(converter.get(), &source, &unread, &target, &room);
  input.remove_prefix(input.size() - unread);
  output.resize(output.size() - room);
  return output;
}

}  // namespace clrig
