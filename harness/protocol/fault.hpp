// A planted fault, written CALL:ACTION[:CONDITION]... The harness checks it and the layer carries it out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "harness/protocol/outcome.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

enum class Action : std::uint8_t {
  error,
  crash,
  exit,
  hang,
  slow,
  spin,
  corrupt,
  skip,
  divert,
  limit,
  exclusive,
  stuck,
  leak
};
constexpr auto names_of(Action /*tag*/) {
  return std::array{"error", "crash",  "exit",  "hang",      "slow",  "spin", "corrupt",
                    "skip",  "divert", "limit", "exclusive", "stuck", "leak"};
}

// These decide who may make a context, and take no conditions but `node`.
constexpr bool is_context_limit(Action action) {
  return action == Action::limit || action == Action::exclusive || action == Action::stuck;
}

struct Fault {
  std::string call;
  Action action = Action::error;
  // The error code, or the exit status.
  int code = 0;
  // Of contexts, for a limit; of bytes, for a leak.
  int count = 0;
  // For a stuck lock, how long it lasts.
  Seconds delay{};

  // Which calls it strikes. `nth` counts from 1 in each process, over the calls made in `phase`.
  std::optional<Phase> phase;
  std::optional<std::uint64_t> nth;
  double rate = 1;
  // The one host that has it. The harness sees to this, and not the layer.
  std::optional<std::string> node;
};

// Throws std::invalid_argument.
Fault parse_fault(std::string_view text);

}  // namespace clrig
