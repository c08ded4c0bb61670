// Text files as editors save them.
#pragma once

#include <string>
#include <string_view>

#include "harness/os/posix.hpp"

namespace clrig {

inline constexpr std::size_t most_text_mib = 16;

// The characters of a file or a pipe in UTF-8, or in UTF-16 with a byte-order mark, less that mark. Throws
// UsageError for any other encoding, naming the line, and as soon as it has read more than the limit.
std::string read_text_file(const fs::path& path);

// The bytes of a file with that text, in the encoding and with the byte-order mark that `original` has.
std::string encoded_like(std::string_view original, std::string text);

bool is_utf8(std::string_view bytes);

}  // namespace clrig
