#include "harness/diff/replay.hpp"

#include <numeric>

#include "harness/os/disk_space.hpp"
#include "harness/runner/suspended_trials.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/trace/trace_file.hpp"
#include "harness/trial/control.hpp"

namespace clrig::diff {
namespace {

// Each hang takes the whole hang limit, and may leave the device unusable.
constexpr int most_hangs = 3;

// Runs one worker, and returns its answers and any failure that ended them.
std::pair<std::vector<trace::ReplayAnswer>, Trial> run_worker(const Side& side,
                                                              const trace::ChunkStore& store,
                                                              trace::ReplayTask task, bool has_empty_caches) {
  const fs::path file = store.folder() / "task";
  task.folder = store.folder();
  task.answers = store.folder() / "answers";
  if (store.file() != nullptr) task.file = fs::absolute(store.file()->path());
  write_file(file, trace::to_json(task));
  TrialResult result = repeat_if_suspended([&] {
    write_file(task.answers, "");
    return TrialContext::run_trial(side.config, [&](TrialContext& context) {
      if (has_empty_caches) use_cold_caches(context);
      context.driver().limit_writes(store.folder());
      context.probe({&context.start_idle()}, trace::replay_probe, {{trace::task_argument, file.string()}});
    });
  });
  Words lines = split(read_input(task.answers), '\n');
  lines.pop_back();
  return {map_to_vector(lines, trace::from_json<trace::ReplayAnswer>), std::move(result.trial)};
}

}  // namespace

std::string Replayed::obstacle() const {
  if (failed) return describe_failure(failed->outcome, failed->failure);
  return answer ? answer->skipped.value_or("") : "earlier launches had failed";
}

std::vector<Replayed> replay(Side& side, const trace::ChunkStore& store, const ReplayRequest& request) {
  std::vector<Replayed> all(request.items.size());
  std::vector<std::size_t> pending(all.size());
  std::iota(pending.begin(), pending.end(), std::size_t{0});
  for (int hangs = 0; !pending.empty() && hangs < most_hangs;) {
    const trace::ReplayTask task{
        .mode = request.mode,
        .is_reference = request.is_reference,
        .other_device = request.other_device,
        .adds_argument_info = side.has_recorded,
        .items = map_to_vector(pending, [&](std::size_t i) { return request.items[i]; })};
    auto [answers, trial] = run_worker(side, store, task, request.has_empty_caches);
    if (!answers.empty()) {
      side.traits = answers.front().traits;
      answers.erase(answers.begin());
    }
    for (std::size_t i = 0; i < answers.size(); ++i) all[pending.at(i)].answer = std::move(answers[i]);
    pending.erase(pending.begin(), pending.begin() + std::ssize(answers));
    if (pending.empty()) break;

    const Failure failure = trial.failure.value_or(Failure{});
    if (!is_failure(trial.outcome) || failure.phase <= Phase::context) {
      rule_out_full_disk(store.folder());
      throw std::runtime_error(
          fmt::format("cannot replay on {}: {}", side.title(), describe_failure(trial.outcome, failure)));
    }
    all[pending.front()].failed = {trial.outcome, failure};
    if (trial.outcome == Outcome::hang) ++hangs;
    const trace::TracedLaunch guilty = store.launch(request.items[pending.front()].launch);
    std::erase_if(pending, [&](std::size_t i) {
      const trace::TracedLaunch launch = store.launch(request.items[i].launch);
      return launch.program == guilty.program &&
             (failure.phase == Phase::build || launch.kernel == guilty.kernel);
    });
  }
  return all;
}

Replayed replay_one(Side& side, const trace::ChunkStore& store, trace::ReplayMode mode,
                    const trace::ChunkId& launch, const std::optional<trace::DeviceTraits>& other_device) {
  return replay(side, store, {.mode = mode, .items = {{launch}}, .other_device = other_device}).front();
}

}  // namespace clrig::diff
