// Finds IPv4, IPv6 and MAC addresses in text.
#pragma once

#include <set>

#include "harness/masking/text_cursor.hpp"

namespace clrig::bundle {

// The length of the address that begins at the cursor, or zero. Loopback addresses name no host, and do not
// count. Nor do four numbers that are used as a version, or are part of one of `versions`.
std::size_t address_at(masking::TextCursor cursor, const std::set<std::string>& versions);

}  // namespace clrig::bundle
