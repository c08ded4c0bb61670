// Finds passwords, tokens and keys. A size is that of what begins at the spot, or zero.
#pragma once

#include <vector>

#include "harness/bundle/spot.hpp"

namespace clrig::bundle {

bool is_secret_name(Text variable);
// Of a secret that shows itself by its form, whoever's environment it came from.
std::size_t evident_secret(Spot spot);
// The parts of a value that look like secrets. Paths hold long digests that are none.
std::vector<std::string> secrets_in(const std::string& value);
std::size_t known_secret(Spot spot, Text secret);

}  // namespace clrig::bundle
