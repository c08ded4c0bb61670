#include "harness/diff/diff.hpp"

#include <set>

#include "harness/diff/reduce.hpp"
#include "harness/diff/reproducer.hpp"
#include "harness/diff/timing.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/trace/build_options.hpp"
#include "harness/trace/trace_file.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

constexpr std::chrono::minutes default_timing_budget{3};
constexpr std::chrono::minutes default_reduction_budget{30};

// A store whose folder goes away even if clrig is killed.
struct ScratchStore {
  explicit ScratchStore(std::shared_ptr<const trace::TraceFile> file = {})
      : store(scratch.scratch() / "store", std::move(file)) {
    fs::create_directory(store.folder());
  }

  Supervisor scratch;
  trace::ChunkStore store;
};

// A launch that is merely slower must not look like a hang.
void allow_for_long_launches(const trace::TraceIndex& index, Side& side) {
  for (const trace::IndexEntry& entry : index.entries) {
    for (const double seconds : entry.seconds)
      side.config.hang_after = std::max(side.config.hang_after, Seconds(std::min(10 * seconds, 3600.0)));
  }
}

class Differ {
 public:
  Differ(DriverPair pair, const DiffSettings& settings)
      : pair_(std::move(pair)),
        settings_(&settings),
        result_{.launches = pair_.index->launches,
                .good = pair_.index->origin,
                .bad = pair_.bad->origin,
                .undecided = pair_.index->omissions} {}

  DiffResult run() && {
    allow_for_long_launches(*pair_.index, *pair_.bad);
    pair_.on_note(fmt::format("Replaying on {}, device {}", pair_.bad->title(), pair_.bad->origin.device));
    compare_results(pair_, result_);
    if (!result_.findings.empty()) oclgrind_ = Oclgrind::find();
    std::erase_if(result_.findings, [&](KernelFinding& finding) { return !isolate(finding); });
    if (settings_->margin_percent) compare_speed(*settings_->margin_percent);
    std::ranges::stable_sort(result_.findings, {}, [](const KernelFinding& finding) {
      return finding.launch.value_or(UINT64_MAX);
    });
    for (KernelFinding& finding : result_.findings) finish(finding);
    append_all(result_.notes, remarks_on(*pair_.index));
    return std::move(result_);
  }

 private:
  // False if the fault turns out not to be the driver's.
  bool isolate(KernelFinding& finding) {
    const std::string kernel = finding.kernel.value_or("");
    pair_.on_note(printable(fmt::format("Narrowing down: {} in {:.80}", name_of(finding.kind),
                                        kernel.empty() ? "a build" : kernel)));
    // Each experiment with a hang would take the whole hang limit.
    const bool is_hang = finding.kind == FindingKind::hang;
    const bool is_build = finding.failure && finding.failure->phase == Phase::build;
    const bool repeats = is_hang || fails_alone(pair_, finding);
    if (!repeats) {
      unrepeated_.insert(finding.record);
      finding.notes.emplace_back(
          "The launch does not fail every time, or fails only after earlier launches.");
    }
    const KernelFinding original = finding;
    if (repeats && !is_hang && !is_build) shrink_launch(pair_, finding);
    auto doubt = is_build ? std::nullopt : doubt_about_kernel(pair_, oclgrind_.get(), finding);
    // Cutting the launch may itself have made the kernel misbehave.
    if (doubt && oclgrind_ && finding.record != original.record &&
        oclgrind_->check(*pair_.store, original.record, pair_.index->traits, original).launch) {
      finding = original;
      doubt = doubt_about_kernel(pair_, oclgrind_.get(), finding);
    }
    if (doubt) {
      trace::add_omission(result_.undecided, kernel, fmt::format("{}, but {}", finding.message, *doubt));
      return false;
    }
    if (!repeats || is_hang || !settings_->folder) return true;
    if (settings_->reduces_source && oclgrind_)
      reduce_source(pair_, *oclgrind_, settings_->budget.value_or(default_reduction_budget), finding);
    try_build_options(pair_, finding);
    return true;
  }

  void compare_speed(double margin_percent) {
    if (result_.good.model != result_.bad.model) {
      result_.notes.emplace_back("Times were not compared, since the two devices are different models.");
      return;
    }
    if (pair_.good == nullptr)
      result_.notes.emplace_back("Build times were not compared, since that takes both drivers.");
    compare_times(pair_, margin_percent, settings_->budget.value_or(default_timing_budget), result_);
  }

  void finish(KernelFinding& finding) {
    const trace::TracedLaunch launch = pair_.store->launch(finding.record);
    finding.source = trace::all_source_of(pair_.store->program(launch.program), *pair_.store);
    if (!settings_->folder) return;
    const std::string name = fmt::format("{}-{:.40}", &finding - result_.findings.data() + 1,
                                         trace::plain_file_name(finding.kernel.value_or("build")));
    make_reproducer(pair_, *settings_->folder / name, !unrepeated_.contains(finding.record), finding);
  }

  DriverPair pair_;
  const DiffSettings* settings_;
  DiffResult result_;
  std::unique_ptr<Oclgrind> oclgrind_;
  // The findings' launches that did not fail in a process of their own.
  std::set<trace::ChunkId> unrepeated_;
};

// A fault need not be in a kernel, and a program may choose other kernels on another driver.
void run_on_suspect(const Side& bad, const Command& command, DiffResult& result) {
  const Trial trial = run_program(bad, command).trial;
  if (!trial.failure) return;
  const std::string message = describe_failure(trial.outcome, *trial.failure);
  // Before the first call, the driver may simply not have loaded beside the program's libraries.
  if (!is_failure(trial.outcome) || trial.failure->phase == Phase::start) {
    trace::add_omission(result.undecided, "",
                        fmt::format("the program could not be run on {}: {}", bad.title(), message));
    return;
  }
  result.findings.push_back(
      {.kind = kind_of(trial.outcome),
       .message = "no replayed launch is at fault, but the program itself fails: " + message,
       .failure = trial.failure});
}

}  // namespace

DiffResult diff_program(Side good, Side bad, const Command& command, const DiffSettings& settings,
                        const MessageCallback& on_note) {
  const ScratchStore scratch;
  Recording recording = record_program(good, command, scratch.store, on_note);
  if (const auto& failure = recording.trial.failure) {
    throw std::runtime_error(fmt::format("the program fails on {}, which should be the good driver: {}\n{}",
                                         good.title(), describe_failure(recording.trial.outcome, *failure),
                                         trim(failure->output)));
  }
  examine(good, scratch.store, recording.index);
  if (settings.trace_file && recording.has_launches())
    trace::write_trace(*settings.trace_file, recording.index, scratch.store);
  DiffResult result = Differ({&good, &bad, &scratch.store, &recording.index, on_note}, settings).run();
  if (settings.runs_program_on_suspect && std::ranges::all_of(result.findings, &KernelFinding::is_slowdown)) {
    on_note("Running the program itself on " + bad.title());
    run_on_suspect(bad, command, result);
  }
  return result;
}

DiffResult diff_trace(std::optional<Side> good, Side bad, std::shared_ptr<const trace::TraceFile> file,
                      const DiffSettings& settings, const MessageCallback& on_note) {
  trace::TraceIndex index = file->index();
  const ScratchStore scratch(std::move(file));
  if (good) {
    on_note(
        fmt::format("Replaying on {}, device {}, for the right results", good->title(), good->origin.device));
    allow_for_long_launches(index, *good);
    examine(*good, scratch.store, index);
  }
  return Differ({good ? &*good : nullptr, &bad, &scratch.store, &index, on_note}, settings).run();
}

}  // namespace clrig::diff
