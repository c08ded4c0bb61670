// Reads the facts of this host.
#pragma once

#include <optional>
#include <string>

#include "harness/model/host.hpp"
#include "harness/os/environment.hpp"

namespace clrig {

const Host& this_host();

// Replaces the host's name with the one that the scheduler uses for this node.
void name_this_host(std::string name);

// The value on a file's first line "KEY<separator>VALUE", without quotes.
std::optional<std::string> value_in(const fs::path& file, std::string_view key, char separator);

}  // namespace clrig
