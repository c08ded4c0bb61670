#include "harness/results/merge_runs.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/os/interrupts.hpp"
#include "harness/results/merge.hpp"
#include "harness/results/reader.hpp"
#include "harness/results/writer.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

constexpr const char* merge_unfinished = R"("clrig merge" did not finish; repeat it)";

void remove_merge(const fs::path& out) {
  // The manifest is removed last, since it marks the other files as an unfinished merge's.
  for (const char* name : {journal_file, evidence_folder, manifest_file}) fs::remove_all(out / name);
}

Descriptor claim_for_merge(const Words& runs, const fs::path& out) {
  if (out.empty()) throw UsageError("--out is empty");
  if (!fs::exists(out / manifest_file) || manifest_in(out).outstanding != Words{merge_unfinished})
    return claim_folder(out);
  for (const auto& run : runs) {
    if (std::error_code ignored; fs::equivalent(run, out, ignored))
      throw UsageError(run + ": " + merge_unfinished);
  }
  Descriptor lock = lock_folder(out);
  remove_merge(out);
  return lock;
}

void merge_all(const Words& runs, Merger& merger) {
  // The reasons why single runs are incomplete, which the other runs' trials would hide.
  Words outstanding;
  std::vector<Run> taken;
  for (const auto& folder : runs) {
    throw_if_interrupted();
    const Run run{folder, merger.take(folder)};
    if (const auto& purpose = run.manifest.purpose) {
      throw UsageError(R"({} was made by "clrig {}", which chose its trials by their results, so merging it )"
                       R"(would bias the statistics; merge only runs made by "clrig run")",
                       folder, *purpose);
    }
    if (const auto& clash = merger.clash()) {
      throw UsageError(
          *clash + R"(; runs of one case on one host are not merged, but given to "compare" or "history")");
    }
    if (const auto& mismatch = merger.mismatch())
      throw UsageError(*mismatch + "; make them the same on every host, and repeat the run that differs");
    taken.push_back(
        {folder, {.sittings = run.manifest.sittings, .untested_nodes = run.manifest.untested_nodes}});
    for (const auto& line : run.manifest.outstanding)
      outstanding.push_back(fmt::format("{}: {}", folder, line));
    if (const auto idle = run.idle_driver())
      outstanding.push_back(fmt::format("{}: nothing could run on driver {}", folder, *idle));
  }
  merger.commit(outstanding, untested_nodes_of(taken));
}

}  // namespace

MergedRun merge_runs(const Words& runs, const fs::path& out) {
  const Manifest first = manifest_in(runs.front());
  Merger merger(out, claim_for_merge(runs, out), {.seed = first.seed, .plan = first.plan});
  try {
    merger.commit({merge_unfinished});
    merge_all(runs, merger);
  } catch (...) {
    remove_merge(out);
    throw;
  }
  std::set<std::string> hosts;
  for (const Sitting& sitting : merger.manifest().sittings) hosts.insert(sitting.host.name);
  return {merger.recorded(), hosts.size(), merger.manifest().outstanding};
}

}  // namespace clrig
