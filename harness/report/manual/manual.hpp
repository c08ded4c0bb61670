// The reference page and the man page, made from what the commands and the catalogue declare.
#pragma once

#include "harness/output/document.hpp"
#include "harness/plan/shipped.hpp"

namespace clrig::manual {

struct TermEntry {
  std::string term;
  std::string meaning;
};

struct Usage {
  // "clrig drivers add".
  std::string command;
  // What follows that: "NAME PATH [OPTION]...".
  std::string arguments;
  std::string help;
  std::vector<TermEntry> options;
};

struct Contents {
  std::vector<Usage> commands;
  Catalogue catalogue;
  std::vector<ShippedPlan> plans;
};

inline constexpr const char* purpose =
    "clrig runs OpenCL devices the way production does, checks every result, and says what changed.";

std::vector<TermEntry> exit_statuses();
std::vector<TermEntry> variables();
std::vector<TermEntry> files();

// "Promised by the specification (check=signals): ...".
std::string claim_text(const Scenario& scenario, const Claim& claim);

// Neither page depends on the host, so they are the same in any build that has all the workers.
Document reference_page(const Contents& contents);
std::string man_page(const Contents& contents);

}  // namespace clrig::manual
