#include "harness/gate/ctest_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "harness/gate/stored_runs.hpp"
#include "harness/os/files.hpp"
#include "harness/output/terminal.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/words.hpp"

namespace clrig::gate {
namespace {

enum class CaseEnding : std::uint8_t { judged, without_baseline, unsupported };
constexpr auto names_of(CaseEnding /*tag*/) {
  return std::array{"judged", "without-baseline", "unsupported"};
}

constexpr const char* ending_file = "ending";
// The tests' SKIP_RETURN_CODE.
constexpr int skipped = 77;

BaselineMode chosen_mode() {
  return mode_named(environment_variable("CLRIG_BASELINE_MODE").value_or("check"));
}

bool is_readable(const StoredRun& stored) try {
  return !read_run(stored.path, Detail::judged).path.empty();
} catch (const UsageError&) {
  return false;
}

// Deletes the runs that the gate stored for a case, and the folders of the case and its device if that
// empties them. Throws if a run remains.
void drop_baseline(const fs::path& folder) {
  // A link may lead to a baseline that is in use.
  if (fs::is_symlink(folder) || fs::is_symlink(folder.parent_path()))
    throw std::runtime_error(
        folder.string() + " is reached by a link, so the baseline was not removed; remove the link yourself");
  for (const StoredRun& stored : runs_in(folder)) {
    if (stored.stored_by_gate && is_readable(stored)) delete_run(stored);
  }
  if (const auto left = runs_in(folder); !left.empty()) {
    throw std::runtime_error(fmt::format("clrig-gate {} the run {}, so it is left for you to move",
                                         left[0].stored_by_gate ? "cannot read" : "did not store",
                                         left[0].path.string()));
  }
  std::error_code not_empty;
  fs::remove(folder, not_empty);
  fs::remove(folder.parent_path(), not_empty);
  print_line(fmt::format("Accepted: the baseline in {} is removed.", folder.string()));
}

void start(const fs::path& results, const fs::path& baselines) {
  for (const fs::path& folder : folders_in(results)) fs::remove(folder / ending_file);
  if (!baselines.empty()) fs::create_directories(baselines);
}

int run_case(const fs::path& out, const fs::path& baselines, const std::string& name,
             std::span<const std::string> options, const RunParser& parse_run) {
  Words words{"--out=" + out.string(), "--no-report"};
  if (!baselines.empty()) {
    words.insert(words.end(), {"--baseline=" + baselines.string(), "--name=" + name,
                               fmt::format("--mode={}", name_of(chosen_mode()))});
  }
  words.insert(words.end(), options.begin(), options.end());
  const GateResult result = run_gate(words, parse_run);
  const auto end = [&](CaseEnding ending, int status) {
    replace_file(out / ending_file, name_of(ending));
    return status;
  };
  if (result.is_unsupported) {
    // A case that has a baseline once ran here. That it no longer can is a finding until it is accepted.
    if (baselines.empty() || result.had_no_baseline) return end(CaseEnding::unsupported, skipped);
    if (chosen_mode() == BaselineMode::accept) {
      drop_baseline(baselines / name / out.filename());
      return end(CaseEnding::unsupported, skipped);
    }
  }
  return end(result.had_no_baseline ? CaseEnding::without_baseline : CaseEnding::judged,
             result.lacks_only_baseline ? skipped : static_cast<int>(result.status));
}

// A device that is gone has no tests that could fail. The folder may hold the user's own files too, so only
// an entry with a case's runs in it counts as a device.
void find_lost_devices(const fs::path& baselines, std::span<const std::string> present) {
  for (const fs::path& device : folders_in(baselines)) {
    const auto ids = split(device.filename().string(), '+');
    const auto lost = std::ranges::find_if(ids, [&](const auto& id) { return !contains(present, id); });
    if (lost == ids.end()) continue;
    for (const fs::path& folder : folders_in(device)) {
      if (!is_key(folder.filename()) || runs_in(folder).empty()) continue;
      if (chosen_mode() != BaselineMode::accept) {
        throw std::runtime_error(fmt::format(
            "The baseline has runs on the device {}, and the plan now has no case on it. If that is "
            "intended, run ctest with CLRIG_BASELINE_MODE=accept.",
            *lost));
      }
      drop_baseline(folder);
    }
  }
}

// Each case was a run of its own. Together they must test what the plan requires, as one run would have to.
void check_required(const std::vector<fs::path>& folders) {
  Run all;
  std::set<std::string> cases;
  for (const fs::path& folder : folders) {
    if (!fs::exists(folder / manifest_file)) continue;
    Run run = read_run(folder, Detail::judged);
    for (const Cell& cell : run.manifest.cells) cases.insert(case_id(cell.what, {}));
    all.manifest.plan = std::move(run.manifest.plan);
    std::ranges::move(run.trials, std::back_inserter(all.trials));
  }
  // ctest may have been asked for only some of them.
  std::erase_if(all.manifest.plan.required, [&](const auto& ids) {
    return !std::ranges::all_of(ids, [&](const std::string& id) { return cases.contains(id); });
  });
  if (const auto untested = all.untested_case()) throw std::runtime_error(*untested);
}

void finish(const fs::path& results, const fs::path& baselines, const std::string& name,
            std::span<const std::string> devices) {
  std::map<CaseEnding, int> cases;
  std::vector<fs::path> runs;
  for (const fs::path& folder : folders_in(results)) {
    const auto ending = from_name<CaseEnding>(read_file(folder / ending_file).value_or(""));
    if (!ending) continue;
    ++cases[*ending];
    runs.push_back(folder / "run");
  }
  print_line(fmt::format("Cases judged: {}; without a baseline: {}; unsupported: {}",
                         cases[CaseEnding::judged], cases[CaseEnding::without_baseline],
                         cases[CaseEnding::unsupported]));
  print_line("Runs: " + results.string());
  if (cases[CaseEnding::judged] + cases[CaseEnding::without_baseline] == 0)
    throw std::runtime_error("Nothing was tested: no case ran, or each was unsupported.");
  if (!baselines.empty()) find_lost_devices(baselines / name, devices);
  if (!baselines.empty() && chosen_mode() == BaselineMode::check && cases[CaseEnding::judged] == 0) {
    throw std::runtime_error(
        "Nothing was compared: no case has a baseline. Run ctest with CLRIG_BASELINE_MODE=update to start "
        "one.");
  }
  check_required(runs);
}

}  // namespace

int run_ctest_step(const Words& words, const RunParser& parse_run) {
  const auto is = [&](const char* step, std::size_t least) {
    return words.size() > least && words[0] == step;
  };
  if (is("case", 3)) return run_case(words[1], words[2], words[3], std::span(words).subspan(4), parse_run);
  if (is("start", 2)) {
    start(words[1], words[2]);
  } else if (is("finish", 3)) {
    finish(words[1], words[2], words[3], std::span(words).subspan(4));
  } else if (is("fail", 1)) {
    note_document({.blocks = {Document::Verbatim{words[1]}}});
    return static_cast<int>(Exit::unable);
  } else {
    throw UsageError("ctest-step is for the tests that clrig_add_tests makes");
  }
  return 0;
}

}  // namespace clrig::gate
