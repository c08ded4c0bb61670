#include "harness/process/child_process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/masking/secrets.hpp"
#include "harness/os/files.hpp"
#include "harness/os/processes.hpp"
#include "harness/os/spawn.hpp"
#include "harness/os/users.hpp"
#include "harness/process/suspension.hpp"
#include "harness/process/top_frames.hpp"

namespace clrig {

Spawn Launch::order(const fs::path& output) const {
  return {arguments, to_entries(environment), output.string(), spawn_options};
}

fs::path plain_worker() {
  return helper_program("clrig-worker");
}

ChildProcess::ChildProcess(const fs::path& stem, Launch launch, Seconds hang_after)
    : launch_(std::move(launch)),
      output_(std::make_shared<OutputTail>(stem.string() + ".output")),
      page_(create_shared<ProgressPage>(stem.string() + ".progress")),
      watchdog_(hang_after) {
  if (!launch_.is_worker) return;
  launch_.environment[progress_variable] = stem.string() + ".progress";
  launch_.environment[channel_variable] = stem.string() + ".socket";
  listener_ = listen_at(launch_.environment[channel_variable]);
  if (const auto& user = launch_.spawn_options.user) {
    fs::permissions(stem.parent_path(), fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
    for (const char* variable : {progress_variable, channel_variable})
      change_owner(*user, launch_.environment[variable]);
  }
}

Spawn ChildProcess::spawn_order() {
  page_->worker.launched = Clock::now();
  return launch_.order(output_->path());
}

void ChildProcess::make_user_program_folder() const {
  const fs::path folder = user_program_folder().path;
  fs::create_directory(folder);
  if (const auto& user = launch_.spawn_options.user) change_owner(*user, folder);
}

void ChildProcess::tell(const Order& order) {
  ++orders_sent_;
  if (listener_) {
    outbox_.push_back(order);
  } else {
    channel_.send(order);
  }
}

void ChildProcess::watch(std::vector<Watched>& watched) const {
  watched.push_back({process_ != nullptr ? -1 : output_->descriptor()});
  watched.push_back({listener_ ? listener_.get() : channel_.descriptor()});
  watched.push_back({wrapper_listener_ ? wrapper_listener_->get() : wrapper_.descriptor()});
}

void ChildProcess::read_input() {
  if (listener_) {
    if (Descriptor socket = accept_at(listener_)) {
      listener_ = {};
      channel_ = Channel<Report, Order>(std::move(socket));
      for (const auto& order : std::exchange(outbox_, {})) channel_.send(order);
    }
  }
  while (auto report = channel_.poll()) {
    if (auto* failed = std::get_if<Failed>(&*report)) {
      failed->failure.message = masking::masked(failed->failure.message);
      if (!failed_) add_crash_stacks(failed_.emplace(std::move(*failed)));
    } else if (std::holds_alternative<Finished>(*report)) {
      finished_ = true;
    } else if (auto* noted = std::get_if<Noted>(&*report)) {
      facts_.merge(noted->facts);
    } else {
      inbox_.push_back(std::move(*report));
    }
  }
  // Drained last, so that the output written before a report is available with it.
  output_->drain();
}

void ChildProcess::read_wrapper() {
  if (wrapper_listener_) {
    Descriptor socket = accept_at(*wrapper_listener_);
    if (!socket) return;
    wrapper_listener_.reset();
    wrapper_ = Channel<SupervisorReport, SupervisorOrder>(std::move(socket));
    wrapper_.send(spawn_order());
  }
  if (!wrapper_.is_open()) return;
  while (const auto report = wrapper_.poll()) {
    if (const auto* spawned = std::get_if<Spawned>(&*report)) on_spawn(spawned->pid);
    if (const auto* exited = std::get_if<Exited>(&*report)) on_exit(exited->wait_status);
    if (const auto* started = std::get_if<ServiceStarted>(&*report))
      service_variables_ = from_entries(started->environment);
    if (const auto* refused = std::get_if<Refused>(&*report)) wrapper_error_ = refused->message;
    if (std::holds_alternative<Stops>(*report)) note_suspension();
  }
  // A forked child is launched with no arguments. If its channel closes, that is recorded as its parent's
  // failure.
  if (wrapper_.is_open() || is_done() || launch_.arguments.empty()) return;
  read_input();
  if (!failed_)
    fail(Outcome::crash,
         failure_here(launch_.spawn_options.service ? "its service ended" : "ended by its launcher"));
}

// A worker touches no driver before its first order, so a failure then is clrig's.
void ChildProcess::fail(Outcome outcome, Failure failure) {
  const bool ours = launch_.is_worker && failure.phase == Phase::start;
  add_crash_stacks(failed_.emplace(Failed{ours ? Outcome::harness_error : outcome, std::move(failure)}));
}

// The crashes of a program's child processes are evidence, even where the program went on.
void ChildProcess::add_crash_stacks(Failed& failed) {
  if (!tracer_) return;
  Failure& failure = failed.failure;
  const int status = failure.signal ? shell_signal_base + *failure.signal : failure.exit_status.value_or(0);
  const ProcessCrash* cause = nullptr;
  const auto crashes = tracer_->crashes();
  for (const ProcessCrash& crash : crashes) {
    stacks_ += masking::masked(crash.stack.text);
    // A worker that exits after its child has crashed, as Open MPI does without its daemon, has the child's
    // fault.
    const bool follows_child = cause != nullptr && cause->signal && !crash.signal && crash.pid == pid_;
    if (!follows_child && (crash.status() == status || !page_->user_program.present)) cause = &crash;
  }
  // A child that dies inside fork() has a stack only if it happened to be traced in time.
  if (failed.outcome != Outcome::crash || cause == nullptr || failure.call == "fork") return;
  if (auto frames = top_frames(*cause); !frames.empty())
    failure.stack = {cause->signal ? std::optional(signal_name(*cause->signal)) : std::nullopt,
                     std::move(frames)};
}

void ChildProcess::on_spawn(int pid) {
  pid_ = pid;
  if (!launch_.is_worker && ranks_.empty()) return;
  // A launcher's exit is never a crash of its own.
  if (!launch_.is_worker) page_->exits_with = any_exit_status;
  tracer_ = std::make_unique<CrashTracer>(pid, *page_, launch_.traces_descendants);
}

Failure ChildProcess::failure_here(std::string message) const {
  if (!ranks_.empty()) return {.phase = Phase::mpi, .message = "the launcher: " + message};
  const Slot* thread = process_ != nullptr ? &progress() : failing_thread();
  Failure failure{.phase = (thread != nullptr ? *thread : progress()).phase(),
                  .call = thread != nullptr ? thread->call() : page_->call(),
                  .message = std::move(message)};
  if (failure.call) failure.message += " in " + *failure.call;
  return failure;
}

void ChildProcess::on_exit(int wait_status) {
  read_input();
  exited_ = true;
  if (wait_status == 0 && !failed_ && contains(ranks_, 0, &ChildProcess::pid))
    fail(Outcome::crash, failure_here("ended before all its ranks had started"));
  if (failed_ || (wait_status == 0 && (finished_ || !launch_.is_worker))) return;

  Failure failure;
  if (const auto signal = os::signal_in(wait_status)) {
    failure = failure_here(describe_death_by(*signal));
    if (signal == kill_signal)
      failure.message += ", which clrig did not send; the host may have run out of memory";
    failure.signal = signal;
    failure.signal_name = signal_name(*signal);
  } else {
    const bool early = launch_.is_worker && !finished_;
    const int status = os::exit_status_in(wait_status);
    failure = failure_here(fmt::format("exited {}with status {}", early ? "early " : "", status));
    failure.exit_status = status;
  }
  fail(Outcome::crash, std::move(failure));
}

std::optional<Seconds> ChildProcess::cpu_time() const {
  return page_->user_program.present ? family_cpu_time_of(pid_) : cpu_time_of(pid_);
}

std::vector<int> ChildProcess::working_pids() const {
  return page_->user_program.present ? descendants_of(pid_) : std::vector{pid_};
}

bool ChildProcess::changed_phase() {
  const Phase phase = progress().phase();
  return std::exchange(last_phase_, phase) != phase;
}

// A launcher has work to do before its last rank has started, and after the last has ended.
bool ChildProcess::is_waiting_as_told() const {
  if (process_ != nullptr && finished_) return true;
  if (launch_.is_worker) return !listener_ && worker_page().orders_done == orders_sent_;
  return !contains(ranks_, 0, &ChildProcess::pid) && !std::ranges::all_of(ranks_, &ChildProcess::has_exited);
}

std::optional<Failure> ChildProcess::check_for_hang(Time peers_advanced) {
  if ((!launch_.is_worker && ranks_.empty()) || pid_ == 0 || is_done()) return std::nullopt;
  if (const auto& tracer = process().tracer_; tracer && tracer->is_taking_stack())
    peers_advanced = Clock::now();
  if (const auto deadline = page_->user_program.deadline.load();
      deadline != 0 && Clock::now() > Time(Clock::duration(deadline))) {
    Failure failure = failure_here("the program, or its checking command, had not ended at the time limit");
    failure.check = "time-limit";
    // The call in flight is left out: at the time limit it is a matter of chance.
    failure.call.reset();
    return failure;
  }
  // The CPU time of the user's program takes a search of all processes, and matters only once it has stalled.
  const bool stalling = std::exchange(last_beats_, beats()) == beats() && !is_waiting_as_told();
  ProgressSample sample{
      .now = Clock::now(),
      .told_to_wait = is_waiting_as_told(),
      .cpu_time = stalling || !page_->user_program.present ? cpu_time().value_or(Seconds{}) : Seconds{},
      .peers_advanced = peers_advanced};
  sample.beats = beats();

  const auto stalled = watchdog_.check(sample);
  if (!stalled) return std::nullopt;
  return failure_here(fmt::format("no progress for {:.1f} s", stalled->count()));
}

}  // namespace clrig
