#include "harness/plan/shipped.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "harness/config/text_file.hpp"
#include "harness/os/files.hpp"
#include "harness/plan/commands.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::optional<fs::path> find_plan(const std::string& name, const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / name, ignored) && !fs::is_directory(folder / name, ignored)) return folder / name;
  for (const auto& plan : shipped_plans()) {
    if (plan.name == lower_case(name)) return plan.path;
  }
  // A name that looks like a path is returned anyway, so that the error gives the system's reason.
  return name.find_first_of("./") != std::string::npos ? std::optional(folder / name) : std::nullopt;
}

// Reads a plan and all that it includes.
class PlanFiles {
 public:
  Draft read(const fs::path& path) {
    Draft draft = read_with_includes(path, 0);
    draft.cases = std::move(cases_);
    draft.commands = std::move(commands_);
    return draft;
  }

 private:
  static constexpr int deepest = 1000;
  static constexpr std::size_t most_includes = 10'000;

  // Collects the plan's cases and commands, and returns its other keys. A plan that has been read already
  // adds nothing, so circular includes end.
  Draft read_with_includes(const fs::path& path, int depth) {
    std::error_code error;
    if (!seen_.insert(fs::weakly_canonical(path, error)).second) return {};
    if (const auto size = fs::file_size(path, error); !error) bytes_ += size;
    if (depth > 0 && bytes_ > most_text_mib << 20U) {
      throw UsageError("{}: with this file, the plan's files are over the limit of {} MiB", path.string(),
                       most_text_mib);
    }
    Draft draft = read_plan_file(path);
    includes_ += draft.includes.size();
    std::ranges::move(draft.commands, std::back_inserter(commands_));
    for (const auto& [name, place] : draft.includes) {
      if (includes_ > most_includes)
        throw UsageError("{}: the plan is over the limit of {} includes", place, most_includes);
      if (depth == deepest)
        throw UsageError("{}: includes are nested over the limit of {} deep", place, deepest);
      read_with_includes(included(name, place, path.parent_path()), depth + 1);
    }
    std::ranges::move(draft.cases, std::back_inserter(cases_));
    return draft;
  }

  static fs::path included(const std::string& name, const std::string& place, const fs::path& folder) {
    const auto path = find_plan(name, folder);
    if (!path)
      throw UsageError(R"({}: no plan "{}"; {})", place, name, suggestion(name, names_in(shipped_plans())));
    if (!can_access(*path, Access::read))
      throw UsageError("{}: cannot read {}: {}", place, path->string(), std::strerror(errno));
    return *path;
  }

  std::set<fs::path> seen_;
  std::uintmax_t bytes_ = 0;
  std::size_t includes_ = 0;
  std::vector<DraftCase> cases_;
  std::vector<DraftCommand> commands_;
};

}  // namespace

std::vector<ShippedPlan> shipped_plans() {
  std::vector<ShippedPlan> plans;
  for (const auto& file : fs::directory_iterator(own_file("share/clrig/plans"))) {
    if (file.path().extension() != ".toml") continue;
    const std::string line = split(read_input(file), '\n')[0];
    plans.push_back(
        {file.path().stem().string(), line.starts_with("# ") ? line.substr(2) : "", file.path().string()});
  }
  std::ranges::sort(plans, {}, &ShippedPlan::name);
  return plans;
}

fs::path default_plan() {
  return own_file("share/clrig/plans/default.toml");
}

Draft draft_for(const std::string& what, const Catalogue& catalogue) {
  auto names = names_in(catalogue.scenarios());
  if (contains(names, what)) return {.cases = {{{what, "run"}}}};
  if (const auto path = find_plan(what, {})) {
    Draft draft = PlanFiles().read(*path);
    if (draft.cases.empty()) throw UsageError(path->string() + ": the plan has no [[case]]");
    adopt_inline_commands(draft);
    return draft;
  }
  std::ranges::copy(names_in(shipped_plans()), std::back_inserter(names));
  throw UsageError(R"(run: no scenario or plan "{}"; {})", what, suggestion(what, names));
}

}  // namespace clrig
