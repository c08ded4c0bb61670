// Parses JSON that may come from anyone.
#pragma once

#include <array>
#include <string_view>

#include "harness/protocol/json.hpp"

namespace clrig {

struct JsonLimits {
  // In the whole text.
  int objects;
  // In one object.
  int keys;
};

// The parser's stack grows with depth, and its time with the square of the counts. Throws DecodeError or
// Json::exception.
inline Json parse_within_limits(std::string_view text, JsonLimits most) {
  constexpr std::size_t deepest = 16;
  std::array<int, deepest + 1> keys{};
  int objects = 0;
  return Json::parse(text, [&](int level, Json::parse_event_t event, const Json& /*parsed*/) {
    const auto depth = static_cast<std::size_t>(level);
    const bool opens = event == Json::parse_event_t::object_start;
    if (depth >= deepest || (opens && ++objects > most.objects) ||
        (event == Json::parse_event_t::key && ++keys.at(depth) > most.keys))
      throw DecodeError("", "it is too large or too deeply nested");
    if (opens) keys.at(depth + 1) = 0;
    return true;
  });
}

}  // namespace clrig
