// What a scheduler's job needs of host.cpp.
#pragma once

#include "harness/drivers/host.hpp"
#include "harness/masking/driver_variables.hpp"

namespace clrig {

// A job's node has the name that the scheduler gives it.
void name_this_host(std::string name);

// The value on a file's first line "KEY<separator>VALUE", without quotes.
std::optional<std::string> value_in(const fs::path& file, std::string_view key, char separator);

}  // namespace clrig
