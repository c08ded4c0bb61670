// Reading the user's TOML files, with errors that name the line.
#pragma once

#include <toml++/toml.h>

#include <string>
#include <vector>

#include "harness/protocol/posix.hpp"

namespace clrig {

// All of these throw UsageError.
toml::table read_toml(const fs::path& path);
void reject_unknown_keys(const toml::table& table, const std::vector<std::string>& known,
                         const std::string& owner);
std::string text_of(const toml::node& node, std::string_view key);

// "plan.toml:7"
std::string place_of(const toml::source_region& source);

// The items of a list, or else the one value.
std::vector<const toml::node*> items_of(const toml::node& node);

}  // namespace clrig
