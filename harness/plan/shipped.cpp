#include "harness/plan/shipped.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/plan/commands.hpp"
#include "harness/protocol/words.hpp"
#include "harness/support/errors.hpp"
#include "harness/support/files.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

std::optional<fs::path> find_plan(const std::string& name, const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / name, ignored) && !fs::is_directory(folder / name, ignored)) return folder / name;
  for (const auto& plan : shipped_plans()) {
    if (plan.name == name) return plan.path;
  }
  // For the system's own words on why it cannot be read.
  return name.find_first_of("./") != std::string::npos ? std::optional(folder / name) : std::nullopt;
}

// A plan that has been read already adds nothing, so a circle ends.
Draft read_with_includes(const fs::path& path, std::set<fs::path>& seen) {
  std::error_code ignored;
  if (!seen.insert(fs::weakly_canonical(path, ignored)).second) return {};
  Draft draft = read_plan_file(path);
  std::vector<DraftCase> cases;
  for (const auto& [name, place] : draft.includes) {
    const auto included = find_plan(name, path.parent_path());
    if (!included) {
      throw UsageError(
          fmt::format(R"({}: no plan "{}"; {})", place, name, suggestion(name, names_in(shipped_plans()))));
    }
    Draft other = read_with_includes(*included, seen);
    std::ranges::move(other.cases, std::back_inserter(cases));
    std::ranges::move(other.commands, std::back_inserter(draft.commands));
  }
  draft.cases.insert(draft.cases.begin(), cases.begin(), cases.end());
  return draft;
}

}  // namespace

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
  if (const auto path = find_plan(what, {})) {
    std::set<fs::path> seen;
    Draft draft = read_with_includes(*path, seen);
    if (draft.cases.empty()) throw UsageError(path->string() + ": the plan has no [[case]]");
    adopt_inline_commands(draft);
    return draft;
  }
  std::ranges::copy(names_in(shipped_plans()), std::back_inserter(names));
  throw UsageError(fmt::format(R"(run: no scenario or plan "{}"; {})", what, suggestion(what, names)));
}

}  // namespace clrig
