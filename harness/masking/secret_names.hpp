// Decides from a name and its value whether a variable, flag or field holds a secret.
#pragma once

#include "harness/masking/text_cursor.hpp"

namespace clrig::masking {

// Stands in place of a secret in everything that clrig stores or prints.
inline constexpr Text secret_mark = "<secret>";

bool has_secret_mark(Text text);

// `name` is a variable's, a flag's or a field's: DB_PASSWORD, --api-key or accessToken. Settings such as
// --max-tokens 512 or TOKEN=1 are not secrets, and masking them would make different cells look alike.
bool is_secret(Text name, Text value);

// Whether any value would be a secret under that name.
bool may_name_secret(Text name);

// Whether the word is common in ordinary output, such as "test" or "root".
bool is_common_word(Text word);

// Whether the value only refers to a secret, as a path or a shell's $NAME does.
bool is_reference(Text value);

}  // namespace clrig::masking
