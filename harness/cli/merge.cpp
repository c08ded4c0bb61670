#include "harness/results/merge.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/cli/options.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/output/terminal.hpp"
#include "harness/results/reader.hpp"
#include "harness/results/writer.hpp"
#include "harness/util/text.hpp"

namespace clrig::merge_command {
namespace {

constexpr const char* unfinished = R"("clrig merge" did not finish; repeat it)";

struct MergeCommand {
  Words runs;
  std::string out;
};

void clear_out(const fs::path& out) {
  // The manifest is removed last, since it marks the other files as an unfinished merge's.
  for (const char* name : {journal_file, evidence_folder, manifest_file}) fs::remove_all(out / name);
}

Descriptor claim(const MergeCommand& command) {
  const fs::path out = command.out;
  if (out.empty()) throw UsageError("--out is empty");
  if (!fs::exists(out / manifest_file) || manifest_in(out).outstanding != Words{unfinished})
    return claim_folder(out);
  for (const auto& run : command.runs) {
    if (std::error_code ignored; fs::equivalent(run, out, ignored)) throw UsageError(run + ": " + unfinished);
  }
  Descriptor lock = lock_folder(out);
  clear_out(out);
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
      throw UsageError(fmt::format(R"({} was made by "clrig {}", which chose its trials by their results)",
                                   folder, *purpose));
    }
    if (const auto& clash = merger.clash()) {
      throw UsageError(
          *clash + R"(; runs of one case on one host are not merged, but given to "compare" or "history")");
    }
    if (const auto& mismatch = merger.mismatch())
      throw UsageError(*mismatch + "; make them the same on every host, and run it again there");
    taken.push_back(
        {folder, {.sittings = run.manifest.sittings, .untested_nodes = run.manifest.untested_nodes}});
    for (const auto& line : run.manifest.outstanding)
      outstanding.push_back(fmt::format("{}: {}", folder, line));
    if (const auto idle = run.idle_driver())
      outstanding.push_back(fmt::format("{}: nothing could run on driver {}", folder, *idle));
  }
  merger.commit(outstanding, untested_nodes_of(taken));
}

Exit execute(const MergeCommand& command) {
  const Manifest first = manifest_in(command.runs.front());
  Merger merger(command.out, claim(command), {.seed = first.seed, .plan = first.plan});
  try {
    merger.commit({unfinished});
    merge_all(command.runs, merger);
  } catch (...) {
    clear_out(command.out);
    throw;
  }
  const Manifest& merged = merger.manifest();
  std::set<std::string> hosts;
  for (const Sitting& sitting : merged.sittings) hosts.insert(sitting.host.name);
  for (const auto& line : merged.outstanding) note("Incomplete: " + line);
  print_line(fmt::format("Merged {} from {} on {}.", counted(merger.recorded(), "trial"),
                         counted(command.runs.size(), "run"), counted(hosts.size(), "host")));
  print_line("Run: " + command.out);
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<MergeCommand>(app, "merge", "Make one run of several that were made on different hosts")
      .option("runs", "", &MergeCommand::runs, "Run folders; the first one's first driver is the baseline")
      .option("--out", "DIR", &MergeCommand::out, "The folder of the merged run");
}

const RegisterSubcommand registration("merge", define);

}  // namespace
}  // namespace clrig::merge_command
