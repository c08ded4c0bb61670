// Finds the secrets that can be recognised by their form alone, without knowing their values.
#pragma once

#include <vector>

#include "harness/masking/text_cursor.hpp"

namespace clrig::masking {

// A part of some text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] Text in(Text text) const { return text.substr(begin, end - begin); }
};
using Spans = std::vector<Span>;

// Values after a secret's name (TOKEN=x, --password x, "password": "x"), logins in URLs, private keys and
// the tokens of well-known services.
Spans evident_secrets(Text text);

// The same for one of a program's arguments, whose value may hold spaces and may follow its flag.
Spans evident_secrets_in_argument(Text previous, Text argument);

}  // namespace clrig::masking
