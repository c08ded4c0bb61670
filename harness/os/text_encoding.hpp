// Converts text between "UTF-8", "UTF-16LE" and "UTF-16BE".
#pragma once

#include <string>
#include <string_view>

namespace clrig {

// Converts as far as the input is valid, and leaves the rest in it. One of the encodings must be UTF-8.
std::string convert_valid(std::string_view& input, const char* from, const char* to);

}  // namespace clrig
