// Finds the plans that ship with clrig, and reads the plan that a word on the command line names.
#pragma once

#include "harness/plan/draft.hpp"
#include "harness/scenarios/catalogue.hpp"

namespace clrig {

struct ShippedPlan {
  std::string name;
  // The comment on its first line.
  std::string help;
  std::string path;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("help", self.help);
    field("path", self.path);
  }
};

std::vector<ShippedPlan> shipped_plans();
fs::path default_plan();

// The draft for the word after `clrig run`: a scenario, else a file, else a shipped plan. Throws UsageError.
Draft draft_for(const std::string& what, const Catalogue& catalogue);

}  // namespace clrig
