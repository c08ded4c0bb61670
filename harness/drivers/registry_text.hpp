// Adds and removes one entry in the text of drivers.toml, and leaves the rest as the user wrote it.
#pragma once

#include "harness/config/toml.hpp"

namespace clrig {

// `parsed` is the root table of `text`. Both return the new text.

std::string with_entry_added(std::string text, const toml::table& parsed, toml::table entry);
// `index` counts the entries from 0. Comments that have lines of their own stay.
std::string with_entry_removed(std::string text, const toml::table& parsed, std::size_t index);

}  // namespace clrig
