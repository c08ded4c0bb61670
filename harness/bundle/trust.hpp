// Decides which of a bundle's settings need the user's consent before a replay: all that are not known to be
// harmless. Nothing here opens what a bundle names.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/model/driver.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig::bundle {

// Lines that tell the user what the bundle asks for.
using ConsentItems = std::vector<std::string>;

struct SanitizedCase {
  // The case with defaults in place of the values that could name a file or a program.
  std::optional<Case> what;
  ConsentItems consent_items;
};

// Throws UsageError, which begins with `place`.
SanitizedCase sanitize(const Bundle& bundle, const Catalogue& catalogue, const std::string& place);

// Lists where a validated plan and its planted faults ask for much time, or much of the host.
ConsentItems resource_consent_items(const Bundle& bundle, const Plan& plan,
                                    const std::vector<std::string>& inject, std::size_t tries,
                                    const Catalogue& catalogue);

struct ReplayDriver {
  // The driver with only what the replay needs. It requires consent if `needed` is not empty.
  Driver plain;
  ConsentItems needed;
  // The same with `optional` too, which a replay can do without.
  Driver full;
  ConsentItems optional;
  // The settings that are never used, each with the reason.
  std::vector<std::string> left_out;
  // Variables without which a pass would not clear the driver: those whose values were redacted, and those
  // among `optional`.
  std::vector<std::string> variables_to_set;
  std::vector<std::string> variables_to_trust;
  // Set if consent would not help, so that the user must name a driver. It says why.
  std::optional<std::string> lack;
};

// The driver for a replay. `ours` is the user's own, either `named` or found to be like the bundle's. Throws
// UsageError, which begins with `place`.
ReplayDriver replay_driver(const Bundle& bundle, const std::optional<Driver>& ours, bool named,
                           const std::string& place);

// These replace the <home> mark with this user's home folder.
std::string at_home(std::string text);
Command at_home(Command command);

}  // namespace clrig::bundle
