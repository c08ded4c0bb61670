// The user's own program as a workload. A step is one execution, with all its checks. The worker loads no
// driver: the program does, and the layer records its calls on the progress page that the two share.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "benchmarks/worker/workload.hpp"
#include "benchmarks/workloads/command/exit_checks.hpp"
#include "benchmarks/workloads/command/result.hpp"
#include "benchmarks/workloads/command/timeline.hpp"
#include "harness/os/processes.hpp"
#include "harness/protocol/program_activity.hpp"
#include "harness/util/words.hpp"

namespace clrig::command {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(25);
// Released memory is counted until the driver frees it, so the peak varies a little.
constexpr double share_of_peak = 0.95;
// Checks that take more than this share of a step lower the throughput enough to say so.
constexpr double tolerated_checking = 0.02;

[[noreturn]] void unsupported(const char* check, std::string message) {
  throw UserProgramFailed(Outcome::unsupported, {.check = check, .message = std::move(message)});
}

std::string replaced(std::string text, std::string_view mark, const std::string& value) {
  for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size()))
    text.replace(at, mark.size(), value);
  return text;
}

class CommandWorkload : public Workload {
 public:
  static WorkloadInfo describe() { return command_info(); }

  explicit CommandWorkload(const Prepare& order)
      : order_(order),
        command_(order.command.value_or(Command{})),
        accelerated_(!order.axes.contains("accelerate") || flag_at(order.axes, "accelerate")),
        folder_(environment_variable(progress_variable).value_or("")) {
    page_->user_program.present = true;
    if (!command_.checks_result() && !is_test())
      warnings_.emplace("the program's result is not checked; give it a digest, a number or a check");
    if (order.context.twice)
      unsupported("context", "a program makes its own contexts, so it cannot be given two");
  }

  // A program that is about to be measured is not run here: its caches are warm already, and its executions
  // may be long.
  void warm_up() override {
    if (order_.execution_mode == ExecutionMode::measure) return;
    step();
    verify();
    if (!is_test()) check_span();
    if (order_.execution_mode == ExecutionMode::hold) hold();
  }

  void begin_measuring() override {
    sums_.clear();
    active_intervals_.clear();
  }

  void step() override {
    if (!child_) launch(std::nullopt);
    page_->user_program.execution.hold = false;
    const auto ending = is_test() && order_.pin.layered ? wait_for_driver() : std::nullopt;
    judge(ending ? *ending : wait_for_exit());
  }

  // The checks that would take too long in each step.
  void verify() override {
    if (!std::exchange(ran_unobserved_, false)) return;
    if (!command_.unobserved) {
      if (order_.index == 0) require_observed();
      return;
    }
    warnings_.insert(unobserved_warning);
    note_missing_platform();
    if (page_->user_program.execution.recent_failure.get()) check_kernels(ended_);
  }

  void finish() override {
    if (child_) step();
  }

  [[nodiscard]] double work_per_step() const override { return command_.work.value_or(1); }
  [[nodiscard]] std::size_t buffer_bytes() const override { return 0; }
  [[nodiscard]] std::vector<ActiveInterval> active_intervals() const override { return active_intervals_; }

  [[nodiscard]] Metrics metrics() const override {
    Metrics means;
    for (const auto& [name, sum] : sums_) means[name] = sum.first / sum.second;
    return means;
  }

  [[nodiscard]] std::vector<std::string> warnings() const override {
    std::vector<std::string> all(warnings_.begin(), warnings_.end());
    if (Metrics means = metrics(); order_.execution_mode == ExecutionMode::measure &&
                                   means["check_s"] > tolerated_checking * means["execution_s"])
      all.emplace_back("checking takes over 2% of the time, which lowers throughput; see check_s");
    return all;
  }

 private:
  [[nodiscard]] bool is_test() const { return order_.execution_mode == ExecutionMode::test; }

  [[nodiscard]] std::string filled_in(const std::string& text) const {
    return replaced(replaced(text, index_placeholder, std::to_string(order_.index)), scratch_placeholder,
                    folder_.scratch());
  }

  [[nodiscard]] Invocation invocation_of(const std::vector<std::string>& words) const {
    Invocation invocation{.folder = filled_in(command_.folder)};
    for (const auto& word : words) invocation.arguments.push_back(filled_in(word));
    for (const auto& [name, value] : command_.env) invocation.variables[name] = filled_in(value);
    invocation.variables["PWD"] = invocation.folder;
    invocation.variables[channel_variable] = std::nullopt;
    return invocation;
  }

  // The checking command is not under test, so it is neither observed nor given planted faults.
  [[nodiscard]] Invocation checker() const {
    Invocation invocation = invocation_of(command_.check);
    invocation.input = folder_.output();
    invocation.variables["OPENCL_LAYERS"] = invocation.variables[progress_variable] = std::nullopt;
    return invocation;
  }

  // Nothing of one execution is left for the next, or an old result could pass for a new one.
  void reset_execution() {
    for (const fs::path& folder : {folder_.scratch(), folder_.builds()}) {
      fs::remove_all(folder);
      fs::create_directory(folder);
    }
    fs::remove(folder_.activity());
    create_shared<ProgramActivity>(folder_.activity());
    unfinished_call_.reset();
    timeline_ = {};
    page_->layer_loaded = false;
    std::construct_at(&page_->observed);
    std::construct_at(&page_->user_program.execution);
    for (Slot& slot : std::span(page_->slots).subspan(1)) std::construct_at(&slot);
    captured_ = std::make_unique<CapturedOutput>(command_, folder_.output());
  }

  void launch(std::optional<std::uint64_t> hold_at_bytes) {
    reset_execution();
    page_->user_program.execution.hold_at_bytes = hold_at_bytes.value_or(0);
    page_->user_program.execution.hold = hold_at_bytes.has_value();
    Invocation invocation = invocation_of(command_.run);
    std::vector<std::string> shown = order_.context.companions;
    shown.insert(shown.begin(), order_.device);
    invocation.variables[user_program_devices_variable] = join(shown, " ");
    invocation.variables[user_program_driver_variable] = order_.pin.library;
    launched_ = Clock::now();
    child_ = std::make_unique<Child>(
        invocation, [this](OutputStream stream, std::string_view bytes) { captured_->add(stream, bytes); });
    page_->user_program.pid = child_->pid();
  }

  void start_clock() {
    page_->user_program.deadline =
        (Clock::now() + ticks(Seconds(command_.time_limit_s))).time_since_epoch().count();
  }

  // A test suite has many processes, and goes on after one has crashed in a call.
  void free_slots_of_ended_threads() {
    for (Slot& slot : std::span(page_->slots).subspan(1)) {
      if (slot.thread() == 0 || thread_exists(slot.thread())) continue;
      if (slot.is_in_call()) unfinished_call_ = slot.call();
      slot.release();
    }
  }

  // Inside an OpenCL call, the watchdog needs the program's own progress. Outside one, only the time limit
  // applies.
  std::optional<ProgramExit> wait_until(const std::function<bool()>& enough,
                                        Seconds interval = poll_interval) {
    start_clock();
    std::optional<ProgramExit> ending;
    while (!ending && !enough()) {
      ending = child_->wait_for_output(interval);
      if (child_->was_stopped()) page_->user_program.was_stopped = true;
      timeline_.add(Clock::now(), page_->observed.total(&DeviceCounts::kernels_enqueued),
                    page_->observed.total(&DeviceCounts::kernels_completed));
      free_slots_of_ended_threads();
      if (!page_->call()) progress().beat();
    }
    page_->user_program.deadline = 0;
    if (ending) {
      child_.reset();
      captured_->close();
    }
    return ending;
  }

  ProgramExit wait_for_exit() {
    return wait_until([] { return false; }, command_.figure ? poll_interval / 5 : poll_interval)
        .value_or(ProgramExit{});
  }

  // Polls the program's mappings until it has loaded the driver. Returns its exit, if that comes first.
  std::optional<ProgramExit> wait_for_driver() {
    loads_driver_ = false;
    return wait_until(
        [&] { return loads_driver_ = page_->layer_loaded || child_->has_mapped(order_.pin.library); },
        std::chrono::milliseconds(is_test() ? 5 : 1));
  }

  // Whether a program that ended without the layer loads the driver. Polling would slow a measured execution,
  // so such a program is run again for this.
  bool loads_driver_unobserved() {
    if (is_test()) return loads_driver_;
    launch(std::nullopt);
    if (!wait_for_driver()) wait_for_exit();
    const bool unobserved = loads_driver_ && !page_->layer_loaded;
    reset_execution();
    return unobserved;
  }

  void require_observed() {
    if (!loads_driver_unobserved()) return;
    unsupported(
        unobserved_check,
        "unobserved: the program loads the driver without clrig's layer, so nothing shows what it ran, or "
        "where. It may have an OpenCL loader of its own, or clear its environment; set unobserved=true to "
        "accept that");
  }

  void note_missing_platform() {
    if (accelerated_ && order_.pin.layered && !page_->layer_loaded && lacks_platforms())
      page_->user_program.execution.recent_failure.offer("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR,
                                                         Phase::platform, false);
  }

  void check_use_of_opencl() {
    if (!order_.pin.layered) return;
    if (!page_->layer_loaded && (!accelerated_ || command_.unobserved)) {
      ran_unobserved_ = true;
      return;
    }
    if (!accelerated_) {
      if (page_->observed.total(&DeviceCounts::kernels_enqueued) == 0) return;
      throw UserProgramFailed(Outcome::fallback,
                              {.phase = Phase::measure,
                               .check = "switched-off",
                               .message = "the program ran kernels although accelerate is false"});
    }
    if (!page_->layer_loaded && !page_->user_program.execution.recent_failure.get()) require_observed();
    for (auto& warning : check_kernels(ended_)) warnings_.insert(std::move(warning));
  }

  void judge(const ProgramExit& ending) {
    if (ending.status != command_.status || !command_.unobserved) note_missing_platform();
    ended_ = {&command_,         page_, ending, unfinished_call_, captured_->last_lines(), is_test(),
              order_.pin.layered};
    check_ending(ended_);
    // A suite's failing tests explain its status, and may be known ones. They must not hide a fallback.
    if (command_.junit && page_->layer_loaded) check_use_of_opencl();
    check_status(ended_);
    check_use_of_opencl();
    check_digest(command_, *captured_, folder_.scratch());
    check_number(command_, *captured_);
    start_clock();
    check_by(checker());
    page_->user_program.deadline = 0;
    record(ending);
  }

  void record(const ProgramExit& ending) {
    const auto add = [&](const char* name, double value) {
      sums_[name].first += value;
      ++sums_[name].second;
    };
    const Execution& seen = page_->user_program.execution;
    add("execution_s", Seconds(ending.when - launched_).count());
    add("check_s", Seconds(Clock::now() - ending.when).count());
    add("peak_memory_mib", ending.peak_memory_mib);
    if (page_->layer_loaded || !accelerated_)
      add("device_buffers_mib", static_cast<double>(seen.peak_bytes) / mib);
    Window busy{launched_, ending.when};
    if (seen.first_result != 0) {
      add("startup_s", Seconds(Time(Clock::duration(seen.first_launch)) - launched_).count());
      add("kernels_per_execution",
          static_cast<double>(page_->observed.total(&DeviceCounts::kernels_completed)));
      busy = timeline_.bulk_of(
          {Time(Clock::duration(seen.first_launch)), Time(Clock::duration(seen.last_result))});
    }
    if (!command_.figure) return;
    active_intervals_.push_back({busy.begin.time_since_epoch().count(), busy.end.time_since_epoch().count(),
                                 figure_in(command_, *captured_)});
  }

  // The scenario expects the program to occupy every device that it is shown, so it must make a context on
  // each.
  void check_span() const {
    const auto spanned = std::ranges::count_if(page_->observed.devices,
                                               [](const DeviceCounts& one) { return one.contexts > 0; });
    const auto shown = std::ssize(order_.context.companions) + 1;
    if (shown == 1 || spanned >= shown) return;
    unsupported(
        "context",
        fmt::format(
            "the program was shown {} devices and made contexts on only {}; run it with context=one-device",
            shown, spanned));
  }

  // Runs a second execution, and holds it where the first had the most memory on the device.
  void hold() {
    const Execution& seen = page_->user_program.execution;
    if (seen.first_result == 0)
      unsupported("hold", "a program that is not seen to run kernels cannot be held on a device");
    for (const double share : {share_of_peak, 0.0}) {
      launch(static_cast<std::uint64_t>(share * static_cast<double>(seen.peak_bytes)));
      const auto ending = wait_until([&] { return seen.held.load(); });
      if (!ending) return;
      judge(*ending);
      warnings_.emplace(
          "the program's use of memory varies, so it was held at its first result and not at its peak");
    }
    unsupported("hold",
                "the program could not be held, since it makes no call between its first result and its end");
  }

  Prepare order_;
  Command command_;
  bool accelerated_;
  ProgramFolder folder_;
  ProgressPage* page_ = &progress_page();
  // The state of the execution under way, which may be held.
  std::unique_ptr<CapturedOutput> captured_;
  std::unique_ptr<Child> child_;
  Time launched_;
  KernelTimeline timeline_;
  std::optional<std::string> unfinished_call_;
  EndedExecution ended_;
  // An execution ended without the layer; verify() decides whether that is acceptable.
  bool ran_unobserved_ = false;
  bool loads_driver_ = false;
  // Each metric's sum and count.
  std::map<std::string, std::pair<double, double>> sums_;
  std::vector<ActiveInterval> active_intervals_;
  std::set<std::string> warnings_;
};

const Registration<CommandWorkload> registration;

}  // namespace
}  // namespace clrig::command
