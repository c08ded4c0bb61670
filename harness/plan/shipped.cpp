#include "harness/plan/shipped.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/protocol/words.hpp"
#include "harness/support/errors.hpp"
#include "harness/support/files.hpp"
#include "harness/support/text.hpp"

namespace clrig {

std::vector<ShippedPlan> shipped_plans() {
  std::vector<ShippedPlan> plans;
  for (const auto& file : fs::directory_iterator(own_file("share/clrig/plans"))) {
    if (file.path().extension() != ".toml") continue;
    const std::string line = split(read_input(file), '\n')[0];
    plans.push_back({file.path().stem(), line.starts_with("# ") ? line.substr(2) : "", file.path()});
  }
  std::ranges::sort(plans, {}, &ShippedPlan::name);
  return plans;
}

fs::path default_plan() {
  return own_file("share/clrig/plans/default.toml");
}

Draft draft_for(const std::string& what, const Catalogue& catalogue) {
  auto names = names_in(catalogue.scenarios());
  if (std::ranges::count(names, what) > 0) return {.cases = {{{what, "run"}}}};
  std::error_code ignored;
  if (fs::exists(what, ignored) && !fs::is_directory(what, ignored)) return read_plan_file(what);
  for (const auto& plan : shipped_plans()) {
    if (plan.name == what) return read_plan_file(plan.path);
    names.push_back(plan.name);
  }
  // For the system's own words on why it cannot be read.
  if (what.find_first_of("./") != std::string::npos) return read_plan_file(what);
  throw UsageError(fmt::format(R"(run: no scenario or plan "{}"; {})", what, suggestion(what, names)));
}

}  // namespace clrig
