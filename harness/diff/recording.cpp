#include "harness/diff/recording.hpp"

#include <set>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/shared_memory.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/trace/spool.hpp"

namespace clrig::diff {
namespace {

// For each kernel, the first launches of this many shapes are examined thoroughly, and timed.
constexpr std::size_t most_timed_shapes = 4;

class IndexBuilder {
 public:
  IndexBuilder(const trace::ChunkStore& store, trace::SpoolPage& page) : store_(&store), page_(&page) {}

  trace::TraceIndex build(const fs::path& journal) && {
    std::map<std::uint64_t, trace::SpoolLine> launches;
    std::map<trace::ChunkId, std::uint64_t> builds;
    Words lines = split(read_file(journal).value_or(""), '\n');
    lines.pop_back();
    for (const std::string& text : lines) {
      auto line = trace::from_json<trace::SpoolLine>(text);
      if (line.kernel.empty()) {
        builds.try_emplace(line.program, line.number);
      } else {
        launches[line.number] = std::move(line);
      }
    }
    for (const auto& [number, line] : launches) {
      if (line.omitted) trace::add_omission(index_.omissions, line.kernel, *line.omitted);
      if (line.omitted || line.launch.empty()) continue;
      index_.entries.push_back({number, kernel_of(line.program, line.kernel), line.launch, line.shape});
      builds.erase(line.program);
    }
    for (const auto& [program, number] : builds) {
      if (index_.entries.size() < 2 * trace::most_recorded_launches)
        index_.entries.push_back({number, kernel_of(program, ""), store_->put(trace::TracedLaunch{program})});
    }
    std::ranges::stable_sort(index_.entries, {}, &trace::IndexEntry::number);
    index_.launches = page_->launches;
    return std::move(index_);
  }

 private:
  std::size_t kernel_of(const trace::ChunkId& program, const std::string& name) {
    const auto [known, is_new] = positions_.try_emplace({program, name}, index_.kernels.size());
    if (is_new)
      index_.kernels.push_back(
          {program, name, name.empty() ? 0 : page_->counters_of(program, name).launches.load()});
    return known->second;
  }

  const trace::ChunkStore* store_;
  trace::SpoolPage* page_;
  trace::TraceIndex index_{.clrig_version = CLRIG_VERSION};
  std::map<std::pair<trace::ChunkId, std::string>, std::size_t> positions_;
};

// Returns the recording, and why a lenient one might do better.
std::pair<Recording, std::optional<std::string>> record_once(const Side& side, const Command& command,
                                                             const trace::ChunkStore& store,
                                                             bool is_lenient) {
  const trace::SpoolFolder folder{store.folder()};
  fs::remove_all(folder.path);
  fs::create_directory(folder.path);
  const auto page = create_shared<trace::SpoolPage>(folder.page());
  page->is_lenient = is_lenient;
  TrialResult result = run_program(side, command, {{trace::spool_variable, folder.path}});
  if (page->write_error != 0) {
    throw std::runtime_error(
        fmt::format("cannot write the recording in {}: {}; TMPDIR chooses another folder",
                    temporary_folder().string(), errno_text(page->write_error)));
  }
  const Outcome outcome = result.trial.outcome;
  std::optional<std::string> suspicion;
  if (page->awaits_source || (page->has_refused_binary && is_failure(outcome))) {
    suspicion = "needs its cached or shipped binaries";
  } else if (page->has_filled_memory && is_failure(outcome) && outcome != Outcome::api_error) {
    suspicion = "failed, and may rely on new buffers being zero";
  }
  return {{IndexBuilder(store, *page).build(folder.journal()), std::move(result.trial),
           result.evidence["output.txt"]},
          suspicion};
}

void add_all_once(std::vector<std::size_t>& known, const std::vector<std::size_t>& more) {
  for (const std::size_t argument : more) {
    if (!contains(known, argument)) known.push_back(argument);
  }
}

}  // namespace

Recording record_program(Side& side, const Command& command, const trace::ChunkStore& store,
                         const MessageCallback& on_note) {
  on_note(fmt::format("Recording on {}, device {}", side.title(), side.origin.device));
  auto [recording, suspicion] = record_once(side, command, store, false);
  if (suspicion) {
    on_note(fmt::format("The program {}, so it is run again with its binaries loaded and new buffers zeroed",
                        *suspicion));
    recording = record_once(side, command, store, true).first;
  }
  const Trial& trial = recording.trial;
  if (trial.outcome != Outcome::pass && !is_failure(trial.outcome))
    throw std::runtime_error("the program cannot be recorded: " + trial.failure.value_or(Failure{}).message);
  recording.index.command =
      map_to_vector(command.run, [](const std::string& word) { return masking::masked(word); });
  side.has_recorded = true;
  return std::move(recording);
}

void examine(Side& side, const trace::ChunkStore& store, trace::TraceIndex& index) {
  ReplayRequest request{.mode = trace::ReplayMode::examine};
  if (!side.has_recorded) request.other_device = index.traits;
  std::vector<std::set<std::string>> shapes(index.kernels.size());
  for (const trace::IndexEntry& entry : index.entries) {
    auto& known = shapes[entry.kernel];
    request.items.push_back(
        {entry.launch, known.size() < most_timed_shapes && known.insert(entry.shape).second});
  }
  const auto replayed = replay(side, store, request);

  std::vector<trace::IndexEntry> kept;
  for (std::size_t i = 0; i < replayed.size(); ++i) {
    trace::IndexEntry entry = index.entries[i];
    trace::TracedKernel& kernel = index.kernels[entry.kernel];
    if (const auto& answer = replayed[i].answer; answer && !answer->skipped) {
      if (!side.has_recorded || !store.launch(entry.launch).has_results()) entry.launch = answer->launch;
      entry.seconds = answer->seconds;
      add_all_once(kernel.varying_arguments, answer->varying_arguments);
      add_all_once(kernel.unwritten_dependent_arguments, answer->unwritten_dependent_arguments);
    } else if (!side.has_recorded || store.launch(entry.launch).has_results()) {
      // A launch without results is the one that the program failed in, and is kept for another driver.
      trace::add_omission(
          index.omissions, kernel.name,
          fmt::format("it cannot be replayed on {}: {}", side.title(), replayed[i].obstacle()));
      continue;
    }
    kept.push_back(std::move(entry));
  }
  index.entries = std::move(kept);
  index.origin = side.origin;
  index.traits = side.traits.value_or(index.traits);
}

Words remarks_on(const trace::TraceIndex& index) {
  std::vector<std::uint64_t> recorded(index.kernels.size());
  for (const trace::IndexEntry& entry : index.entries) ++recorded[entry.kernel];
  Words sampled;
  Words varying;
  Words unwritten;
  for (std::size_t i = 0; i < recorded.size(); ++i) {
    const trace::TracedKernel& kernel = index.kernels[i];
    const std::string name = kernel.name.substr(0, 80);
    if (recorded[i] < kernel.launches && !contains(index.omissions, kernel.name, &trace::Omission::kernel))
      sampled.push_back(fmt::format("{} ({} of {})", name, recorded[i], kernel.launches));
    if (!kernel.varying_arguments.empty()) add_once(varying, name);
    if (!kernel.unwritten_dependent_arguments.empty()) add_once(unwritten, name);
  }
  Words remarks;
  const auto add = [&](const char* lead, const Words& names) {
    if (!names.empty()) remarks.push_back(fmt::format("{}: {}.", lead, some_of(names, 8)));
  };
  add("Launches were sampled for", sampled);
  add("Results are not deterministic, even on the good driver, in", varying);
  add("Results depend on memory that the program never wrote in", unwritten);
  return remarks;
}

}  // namespace clrig::diff
