// A trace as a workload. A step replays each of its launches from the recorded inputs, and checks the
// results.
#include "benchmarks/worker/workload.hpp"

#include <set>

#include "benchmarks/replay/explain.hpp"
#include "benchmarks/replay/prepared_launch.hpp"
#include "harness/trace/trace_file.hpp"
#include "harness/trace/workload_info.hpp"

namespace clrig::replay {
namespace {

// Launches keep their inputs on the host, and their memory objects on the device, until they have this much.
constexpr std::size_t most_kept_bytes = std::size_t{256} << 20U;

std::vector<trace::Content> contents_of(const Memories& memories) {
  return map_to_vector(memories, trace::content_of);
}

class TraceWorkload : public Workload {
 public:
  static WorkloadInfo describe() { return trace::workload_info(); }

  TraceWorkload(const FoundDevice& device, const Axes& axes)
      : file_(std::make_shared<trace::TraceFile>(text_at(axes, trace_axis))),
        index_(file_->index()),
        replayer_(device, trace::ChunkStore("/dev/null", file_), index_.traits),
        layouts_(replayer_) {
    for (const trace::IndexEntry& entry : index_.entries) {
      trace::TracedLaunch launch = replayer_.store().launch(entry.launch);
      try {
        replayer_.program(launch.program);
        if (!launch.kernel.empty()) add(entry, std::move(launch));
      } catch (const WorkFailed& error) {
        // Figures for a part of the trace would pass for those of the whole.
        if (error.outcome() != Outcome::unsupported) throw;
        throw unsupported("kernel {} cannot be replayed: {}", index_.kernels[entry.kernel].name,
                          error.what());
      }
    }
    for (const trace::Omission& omission : index_.omissions)
      leave_unchecked(omission.kernel, "the trace lacks some of its launches: " + omission.reason);
    if (steps_.empty()) throw unsupported("the trace has no launch");
  }

  void warm_up() override {
    step();
    if (std::ranges::all_of(steps_, &ReplayStep::is_unchecked))
      throw unsupported("no launch of the trace can be checked here: {}", *warnings_.begin());
    begin_measuring();
  }

  void begin_measuring() override {
    kernel_time_ = {};
    step_count_ = 0;
  }

  void step() override {
    for (ReplayStep& one : steps_) {
      if (one.prepared) {
        replay(one, *one.prepared, one.inputs);
      } else {
        replay(one, PreparedLaunch(replayer_, one.launch, replayer_.program(one.launch.program)),
               replayer_.inputs_of(one.launch));
      }
    }
    ++step_count_;
  }

  // Each step has checked itself.
  void verify() override {}
  [[nodiscard]] double work_per_step() const override { return static_cast<double>(steps_.size()); }
  [[nodiscard]] std::size_t buffer_bytes() const override { return kept_bytes_; }
  [[nodiscard]] std::vector<std::string> warnings() const override {
    return {warnings_.begin(), warnings_.end()};
  }
  [[nodiscard]] std::optional<std::string> unchecked() const override {
    return warnings_.empty() ? std::nullopt : std::optional(*warnings_.begin());
  }
  [[nodiscard]] Metrics metrics() const override {
    if (step_count_ == 0) return {};
    return {{"kernel_time_ms", 1000 * kernel_time_.count() / step_count_}};
  }

 private:
  struct ReplayStep {
    const trace::IndexEntry* entry;
    trace::TracedLaunch launch;
    // The recorded results, or this driver's if those have been found to differ only by rounding.
    std::vector<trace::Content> accepted;
    bool is_unchecked = false;
    std::optional<PreparedLaunch> prepared;
    Memories inputs;
  };

  void leave_unchecked(const std::string& kernel, const std::string& reason) {
    warnings_.insert(fmt::format("kernel {:.100} is not fully checked: {}", kernel, reason));
  }

  void add(const trace::IndexEntry& entry, trace::TracedLaunch launch) {
    ReplayStep& added = steps_.emplace_back(ReplayStep{&entry, std::move(launch)});
    added.is_unchecked = !added.launch.has_results();
    if (added.is_unchecked)
      leave_unchecked(added.launch.kernel,
                      "the trace has no results for it, since it failed while it was recorded");
    std::size_t bytes = 0;
    for (const trace::TracedMemory& memory : added.launch.memories) {
      added.accepted.push_back(memory.after.value_or(memory.before));
      bytes += memory.before.size;
    }
    if (kept_bytes_ + bytes > most_kept_bytes) return;
    kept_bytes_ += bytes;
    added.prepared.emplace(replayer_, added.launch, replayer_.program(added.launch.program));
    added.inputs = replayer_.inputs_of(added.launch);
  }

  void replay(ReplayStep& one, const PreparedLaunch& prepared, const Memories& inputs) {
    kernel_time_ += prepared.time(inputs);
    if (!one.launch.has_results()) return;
    Memories results = prepared.results();
    auto contents = contents_of(results);
    if (contents == one.accepted) return;

    const trace::TracedKernel& kernel = index_.kernels[one.entry->kernel];
    const bool is_intermittent = contents_of(prepared.run(inputs)) == one.accepted;
    const auto [mismatch, doubt] = explain(replayer_, layouts_, one.launch,
                                           {std::move(results), is_intermittent, kernel.varying_arguments});
    if (mismatch) {
      throw UserProgramFailed(
          Outcome::wrong_result,
          {.phase = progress().phase(),
           .check = trace::kernel_check(kernel.name),
           .message = fmt::format("launch {} of the trace, kernel {:.100}: {}", one.entry->number,
                                  kernel.name, trace::mismatch_text(one.launch, *mismatch))});
    }
    if (doubt) leave_unchecked(kernel.name, *doubt);
    one.is_unchecked = doubt.has_value();
    one.accepted = std::move(contents);
  }

  std::shared_ptr<const trace::TraceFile> file_;
  trace::TraceIndex index_;
  Replayer replayer_;
  LayoutFinder layouts_;
  std::vector<ReplayStep> steps_;
  std::size_t kept_bytes_ = 0;
  Seconds kernel_time_{};
  int step_count_ = 0;
  std::set<std::string> warnings_;
};

const Registration<TraceWorkload> workload_registration;

}  // namespace
}  // namespace clrig::replay
