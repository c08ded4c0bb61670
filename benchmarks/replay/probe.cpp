// The probe that carries out a ReplayTask.
#include "benchmarks/worker/probe.hpp"

#include "benchmarks/replay/experiments.hpp"
#include "benchmarks/replay/explain.hpp"
#include "benchmarks/replay/prepared_launch.hpp"
#include "harness/os/files.hpp"
#include "harness/trace/trace_file.hpp"

namespace clrig::replay {
namespace {

using trace::ReplayAnswer;
using trace::ReplayItem;
using trace::ReplayMode;
using trace::TracedLaunch;

constexpr int thorough_runs = 5;

class TaskRunner {
 public:
  TaskRunner(const FoundDevice& device, const trace::ReplayTask& task)
      : task_(&task),
        replayer_(device,
                  trace::ChunkStore(task.folder,
                                    task.file ? std::make_shared<trace::TraceFile>(*task.file) : nullptr),
                  task.other_device, task.adds_argument_info),
        layouts_(replayer_) {}

  ReplayAnswer answer(const ReplayItem& item) try {
    const TracedLaunch launch = replayer_.store().launch(item.launch);
    const Time began = Clock::now();
    cl_program program = replayer_.program(launch.program);
    ReplayAnswer answer{.launch = item.launch, .build_seconds = Seconds(Clock::now() - began).count()};
    if (launch.kernel.empty()) return answer;
    if (task_->mode == ReplayMode::explain) {
      const Suspicion suspicion{replayer_.results_of(replayer_.store().launch(item.suspect)),
                                item.is_intermittent, item.varying_arguments, task_->is_reference};
      answer.explanation = explain(replayer_, layouts_, launch, suspicion);
      return answer;
    }

    const PreparedLaunch prepared(replayer_, launch, program);
    const Memories inputs = replayer_.inputs_of(launch);
    const Seconds first = prepared.time(inputs);
    if (task_->mode == ReplayMode::time) {
      answer.seconds = {typical_time(prepared, inputs).count()};
      answer.build_seconds += std::max(first.count() - answer.seconds[0], 0.0);
      return answer;
    }
    const Memories results = prepared.results();
    answer.launch = with_results(launch, inputs, results);
    answer.seconds = {first.count()};
    if (task_->mode == ReplayMode::examine) examine(item, launch, prepared, inputs, results, answer);
    return answer;
  } catch (const WorkFailed& error) {
    if (error.outcome() != Outcome::unsupported) throw;
    return {.skipped = error.what()};
  }

 private:
  // The median of as many runs as fit in a short time.
  static Seconds typical_time(const PreparedLaunch& prepared, const Memories& inputs) {
    std::vector<Seconds> times;
    const Time end = Clock::now() + std::chrono::milliseconds(20);
    while (times.empty() || (Clock::now() < end && times.size() < 25)) times.push_back(prepared.time(inputs));
    std::ranges::sort(times);
    return times[(times.size() - 1) / 2];
  }

  [[nodiscard]] trace::ChunkId with_results(TracedLaunch launch, const Memories& inputs,
                                            const Memories& results) const {
    for (std::size_t i = 0; i < results.size(); ++i)
      launch.memories[i].after =
          results[i] == inputs[i] ? launch.memories[i].before : replayer_.store().put(results[i]);
    return replayer_.store().put(launch);
  }

  void note_variation(const TracedLaunch& launch, const Memories& inputs, const Memories& one,
                      const Memories& other, ReplayAnswer& answer) {
    for (std::size_t i = 0; i < one.size(); ++i) {
      const std::size_t argument = launch.argument_of(i);
      if (one[i] == other[i] || contains(answer.varying_arguments, argument)) continue;
      trace::Differences differences(inputs[i], one[i], other[i], layouts_.of_memory(launch, i, one[i]));
      if (differences.allow(one[i], other[i], trace::Evidence::order))
        answer.varying_arguments.push_back(argument);
    }
  }

  void note_unwritten(const TracedLaunch& launch, const PreparedLaunch& prepared, const Memories& inputs,
                      const Memories& results, ReplayAnswer& answer) {
    if (std::ranges::none_of(inputs, has_unwritten)) return;
    // Only built-in types are used, since asking for any other would take a build for each program.
    const auto refilled = [&](Memories memories) {
      for (std::size_t i = 0; i < memories.size(); ++i) {
        refill_unwritten(memories[i], trace::declared_layout(launch, i).value_or(trace::ElementLayout{}));
      }
      return memories;
    };
    const Memories other = prepared.run(refilled(inputs));
    const Memories expected = refilled(results);
    for (std::size_t i = 0; i < other.size(); ++i) {
      const std::size_t argument = launch.argument_of(i);
      if (contains(answer.varying_arguments, argument) || other[i] == results[i] || other[i] == expected[i])
        continue;
      trace::Differences differences(inputs[i], expected[i], other[i],
                                     layouts_.of_memory(launch, i, results[i]));
      differences.ignore_unwritten(results[i]);
      if (!differences.empty() && differences.allow(expected[i], other[i], trace::Evidence::order))
        answer.unwritten_dependent_arguments.push_back(argument);
    }
  }

  // If this driver recorded the launch, the recorded results count as a run.
  void examine(const ReplayItem& item, const TracedLaunch& launch, const PreparedLaunch& prepared,
               const Memories& inputs, const Memories& results, ReplayAnswer& answer) {
    const bool is_own = !task_->other_device && launch.has_results();
    if (is_own && answer.launch != item.launch)
      note_variation(launch, inputs, results, replayer_.results_of(launch), answer);
    if (!item.is_thorough && (is_own || answer.launch == item.launch)) return;
    answer.seconds.clear();
    for (int run = 0; run < (item.is_thorough ? thorough_runs : 1); ++run) {
      answer.seconds.push_back(prepared.time(inputs).count());
      note_variation(launch, inputs, results, prepared.results(), answer);
    }
    if (item.is_thorough) note_unwritten(launch, prepared, inputs, results, answer);
  }

  const trace::ReplayTask* task_;
  Replayer replayer_;
  LayoutFinder layouts_;
};

Metrics run_task(const ProbeCall& call) {
  const Probe& order = *call.order;
  const auto task =
      trace::from_json<trace::ReplayTask>(read_input(text_at(order.axes, trace::task_argument)));
  const Descriptor answers = open_to_append(task.answers);
  const FoundDevice device = find_device(order.pin, order.device, {});
  const auto send = [&](const ReplayAnswer& answer) {
    write_all(answers, trace::to_json(answer) + '\n', task.answers);
  };
  send({.traits = traits_of(device)});
  TaskRunner runner(device, task);
  for (const ReplayItem& item : task.items) {
    progress().enter(Phase::measure);
    send(runner.answer(item));
  }
  return {};
}

const RegisterProbe replay_registration(trace::replay_probe, run_task);

}  // namespace
}  // namespace clrig::replay
