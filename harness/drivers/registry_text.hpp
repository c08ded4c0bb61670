// Adds and removes one entry in the text of drivers.toml, and leaves the rest as the user wrote it.
#pragma once

#include "harness/config/toml.hpp"

namespace clrig {

// `parsed` is the root table of `text`. Both return the new text.

std::wstring with_entry_added(std::wstring text, const toml::table& parsed, toml::table entry);
// `index` counts the entries from 0. Comments that have lines of their own stay.
std::wstring with_entry_removed(std::wstring text, const toml::table& parsed, std::size_t index);

}  // namespace clrig
