// What a bundle may ask for by itself, and what takes the user's word. Whatever is not known to be harmless
// takes it. Nothing here opens what a bundle names.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/model/driver.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig::bundle {

// Each is a line for the user.
using ConsentItems = std::vector<std::string>;

struct SanitizedCase {
  // With defaults in place of the values that could name a file or a program.
  std::optional<Case> what;
  ConsentItems consent_items;
};

// Throws UsageError, which begins with `place`.
SanitizedCase disarm(const Bundle& bundle, const Catalogue& catalogue, const std::string& place);

// Where a checked plan and its planted faults ask for much time, or much of the host.
ConsentItems excesses(const Bundle& bundle, const Plan& plan, const std::vector<std::string>& inject,
                      std::size_t tries, const Catalogue& catalogue);

struct ReplayDriver {
  // Takes trust if `needed` is not empty.
  Driver plain;
  ConsentItems needed;
  // The same with `optional` too, which a replay can do without.
  Driver full;
  ConsentItems optional;
  // Never used, each with the reason.
  std::vector<std::string> left_out;
  // The names of variables without which a pass would not clear the driver: those whose values the bundle has
  // lost, and those among `optional`.
  std::vector<std::string> variables_to_set;
  std::vector<std::string> variables_to_trust;
  // Why no trust would help, and the user must name a driver.
  std::optional<std::string> lack;
};

// The driver for a replay. `ours` is the user's own, either `named` or found to be like the bundle's. Throws
// UsageError, which begins with `place`.
ReplayDriver replay_driver(const Bundle& bundle, const std::optional<Driver>& ours, bool named,
                           const std::string& place);

// With this user's home in place of the sender's.
std::string at_home(std::string text);
Command at_home(Command command);

}  // namespace clrig::bundle
