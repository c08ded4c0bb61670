#include "harness/protocol/devices.hpp"

#include <algorithm>
#include <cctype>

namespace clrig {
namespace {

bool contains_ignoring_case(const std::string& text, const std::string& part) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return !std::ranges::search(text, part, {}, lower, lower).empty();
}

}  // namespace

bool selects(const std::string& selector, const Device& device) {
  if (selector == "cpu" || selector == "gpu") return device.type == selector;
  return selector == device.id || selector == device.id + ".0" ||
         contains_ignoring_case(device.name, selector) || contains_ignoring_case(device.model, selector);
}

}  // namespace clrig
