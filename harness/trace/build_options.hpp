// Splits and checks the options of clBuildProgram, and the names of headers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/util/aliases.hpp"

namespace clrig::trace {

// Keeps quotes, and keeps an option such as "-D NAME" together with its value.
Words split_options(std::string_view options);
// The value of "-DNAME" or "-I folder", without quotes.
std::string option_value(const std::string& option);

// The first option that is not known to be harmless. A compiler has options that write files and load code.
std::optional<std::string> unsafe_option(std::string_view options);

// The last part of a path, with any character that is not safe in a file's name replaced.
std::string plain_file_name(std::string_view path);

}  // namespace clrig::trace
