#include "harness/diff/isolate.hpp"

#include "harness/trace/build_options.hpp"

namespace clrig::diff {
namespace {

constexpr std::size_t most_options_tried = 12;

// Smallest first, each with about a quarter of the next one's work-groups.
std::vector<trace::TracedLaunch> smaller_launches(trace::TracedLaunch launch) {
  constexpr std::size_t most = 6;
  const auto group_size = [&](std::size_t d) { return launch.local.empty() ? 1 : launch.local[d]; };
  const auto groups_in = [&](std::size_t d) { return launch.global[d] / group_size(d); };
  std::vector<trace::TracedLaunch> halved;
  while (true) {
    std::size_t widest = 0;
    for (std::size_t d = 1; d < launch.global.size(); ++d) {
      if (groups_in(d) >= groups_in(widest)) widest = d;
    }
    if (groups_in(widest) <= 1) break;
    launch.global[widest] = groups_in(widest) / 2 * group_size(widest);
    halved.push_back(launch);
  }
  std::ranges::reverse(halved);
  const std::size_t step = std::max<std::size_t>(2, (halved.size() + most - 1) / most);
  std::vector<trace::TracedLaunch> chosen;
  for (std::size_t i = 0; i < halved.size(); i += step) chosen.push_back(halved[i]);
  return chosen;
}

// A program that has seen a GPU may leave out barriers between the work-items of a warp, and use a fence or
// volatile in their place.
bool may_need_lockstep(const DriverPair& pair, const KernelFinding& finding) {
  const trace::DeviceTraits& good = pair.index->traits;
  const trace::DeviceTraits bad = pair.bad->traits.value_or(trace::DeviceTraits{});
  const std::string source =
      trace::all_source_of(pair.store->program(pair.store->launch(finding.record).program), *pair.store);
  return good.type == "gpu" && !good.is_same_kind_as(bad) && contains(source, "local") &&
         (contains(source, "mem_fence") || contains(source, "volatile"));
}

// Oclgrind rounds in its own way, so this asks only whether it is far nearer than the suspect to the expected
// value, at the place where the suspect is furthest from it.
bool is_nearer_to_expected(const DriverPair& pair, const KernelFinding& finding,
                           const trace::ChunkId& simulated, const Replayed& suspect) {
  if (!finding.mismatch || !suspect.answer) return false;
  const auto bytes =
      map_to_vector(std::array{finding.record, simulated, suspect.answer->launch},
                    [&](const trace::ChunkId& launch) { return pair.results_in(launch, *finding.mismatch); });
  const trace::Values expected(bytes[0], finding.mismatch->layout);
  const trace::Values found(bytes[2], finding.mismatch->layout);
  std::size_t worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (expected.distance(i, found) > expected.distance(worst, found)) worst = i;
  }
  return expected.distance(worst, {bytes[1], finding.mismatch->layout}) <
         expected.distance(worst, found) / 16;
}

// A change to the options, and its description.
using OptionChange = std::pair<std::string, trace::TracedProgram>;

std::vector<OptionChange> option_changes(const trace::TracedProgram& program) {
  std::vector<OptionChange> changes;
  const auto add = [&](const std::string& title, const auto& edit) {
    if (changes.size() == most_options_tried || contains(changes, title, &OptionChange::first)) return;
    trace::TracedProgram changed = program;
    for (trace::CompilationUnit& unit : changed.units) {
      Words options = trace::split_options(unit.options);
      edit(options);
      unit.options = join(options, " ");
    }
    changes.emplace_back(title, std::move(changed));
  };
  if (!contains(program.units.front().options, "-cl-opt-disable"))
    add("adding -cl-opt-disable", [](Words& options) { options.emplace_back("-cl-opt-disable"); });
  for (const trace::CompilationUnit& unit : program.units) {
    for (const std::string& option : trace::split_options(unit.options)) {
      // Definitions and folders are a part of the source, so only their spelling is tried.
      if (!option.starts_with("-D") && !option.starts_with("-U") && !option.starts_with("-I")) {
        add("removing " + option, [&](Words& options) { std::erase(options, option); });
      } else if (contains(option, '"') && !contains(trace::option_value(option), ' ')) {
        const std::string unquoted = option.substr(0, 2) + trace::option_value(option);
        add("removing the quotes in " + option,
            [&](Words& options) { std::ranges::replace(options, option, unquoted); });
      }
    }
  }
  return changes;
}

}  // namespace

bool fails_alone(const DriverPair& pair, const KernelFinding& finding) {
  return pair.shows_fault(finding, finding.record, pair.run_on_bad(finding.record));
}

bool adopt_if_faulty(const DriverPair& pair, const trace::TracedLaunch& launch, KernelFinding& finding) {
  const auto record = pair.with_good_results(launch);
  if (!record) return false;
  const Replayed replayed = pair.run_on_bad(*record);
  if (!pair.shows_fault(finding, *record, replayed)) return false;
  if (finding.mismatch && replayed.answer) {
    const auto answer =
        pair.explain({{.launch = *record, .suspect = replayed.answer->launch}}).front().answer;
    const auto mismatch = answer ? answer->explanation.mismatch : std::nullopt;
    if (!mismatch || mismatch->memory != finding.mismatch->memory) return false;
    finding.mismatch->tolerance = mismatch->tolerance;
  }
  finding.record = *record;
  return true;
}

void shrink_launch(const DriverPair& pair, KernelFinding& finding) {
  const trace::TracedLaunch original = pair.store->launch(finding.record);
  const std::string source = trace::all_source_of(pair.store->program(original.program), *pair.store);
  // Work-groups that wait for each other might wait for ever if some were missing. Only on a CPU can such a
  // kernel be ended.
  const bool may_wait = source.empty() || contains(source, "atom") || contains(source, "volatile");
  const auto is_gpu = [](const Side* side) { return !is_cpu_id(side->origin.device); };
  if (pair.good == nullptr || (may_wait && (is_gpu(pair.good) || is_gpu(pair.bad)))) return;
  for (const trace::TracedLaunch& smaller : smaller_launches(original)) {
    if (!adopt_if_faulty(pair, smaller, finding)) continue;
    finding.notes.push_back(fmt::format("The launch ({}) still fails when cut to {}.",
                                        trace::shape_of(original), trace::shape_of(smaller)));
    return;
  }
}

std::optional<std::string> doubt_about_kernel(const DriverPair& pair, Oclgrind* oclgrind,
                                              KernelFinding& finding) {
  const OclgrindVerdict verdict =
      oclgrind != nullptr ? oclgrind->check(*pair.store, finding.record, pair.index->traits, finding)
                          : OclgrindVerdict{.obstacle = "it is not installed"};
  if (verdict.error)
    return "the kernel has a fault of its own, which may be the cause. Oclgrind reports: " + *verdict.error;
  if (!verdict.launch && may_need_lockstep(pair, finding))
    return "the kernel may rely on a GPU's work-items running in lockstep, which Oclgrind could not check: " +
           verdict.obstacle;
  if (!verdict.launch) {
    finding.notes.push_back(
        fmt::format("Oclgrind could not check this ({}), so the kernel or {} may be at fault instead.",
                    verdict.obstacle, pair.index->origin.driver));
    return std::nullopt;
  }
  const Replayed simulated{trace::ReplayAnswer{.launch = *verdict.launch}};
  const auto suspect = finding.mismatch && pair.shows_fault(finding, finding.record, simulated)
                           ? pair.run_on_bad(finding.record)
                           : Replayed{};
  if (suspect.has_run() && !is_nearer_to_expected(pair, finding, *verdict.launch, suspect)) {
    if (!pair.shows_fault(finding, *verdict.launch, suspect))
      return fmt::format("Oclgrind agrees with {0}, so {0} is probably right", pair.bad->title());
    return "Oclgrind gives a third result, so OpenCL probably leaves it undefined";
  }
  finding.notes.push_back(
      fmt::format("Oclgrind finds no race or bad access{}.",
                  finding.mismatch ? ", and agrees with " + pair.index->origin.driver : ""));
  return std::nullopt;
}

void try_build_options(const DriverPair& pair, KernelFinding& finding) {
  trace::TracedLaunch launch = pair.store->launch(finding.record);
  const trace::TracedProgram program = pair.store->program(launch.program);
  if (program.units.front().kind == trace::UnitKind::binary) return;
  Words harmless;
  for (const auto& [title, changed] : option_changes(program)) {
    launch.program = pair.store->put(changed);
    const trace::ChunkId record = pair.store->put(launch);
    const Replayed replayed = pair.run_on_bad(record);
    if (pair.shows_fault(finding, record, replayed)) {
      harmless.push_back(title);
    } else if (replayed.has_run()) {
      finding.cured_by.push_back(title);
    }
  }
  if (!finding.cured_by.empty())
    finding.notes.push_back("The fault goes away on " + join(finding.cured_by, ", or on ") + '.');
  if (!harmless.empty()) finding.notes.push_back("The fault stays on " + join(harmless, ", and on ") + '.');
}

}  // namespace clrig::diff
