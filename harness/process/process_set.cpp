#include "harness/process/process_set.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "harness/os/files.hpp"
#include "harness/os/host_capacity.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/process/stacks.hpp"
#include "harness/process/suspension.hpp"

namespace clrig {
namespace {

// When a whole process set hangs, the first few stacks tell all there is, and each costs time.
constexpr int most_stacks = 8;

// A virtual machine's processors are taken away for much shorter times in ordinary running.
constexpr Seconds shortest_machine_pause{0.5};

}  // namespace

fs::path ProcessSet::next_stem() {
  // No further than needed, since later supervisors pass the limit on to the processes under test.
  raise_open_file_limit((4 * (members_.size() + 1)) + 64);
  return scratch() / std::to_string(members_.size());
}

ChildProcess& ProcessSet::add_member(Launch launch) {
  return members_.emplace_back(next_stem(), std::move(launch), hang_after_);
}

ChildProcess& ProcessSet::start_thread(ChildProcess& process) {
  return members_.emplace_back(next_stem(), process, hang_after_);
}

void ProcessSet::spawn(ChildProcess& member) {
  starting_ = &member;
  supervisor_.channel().send(member.spawn_order());
  wait_until([&] { return member.pid_ != 0 || refusal_; });
  if (const auto refusal = std::exchange(refusal_, std::nullopt)) throw std::runtime_error(*refusal);
}

void ProcessSet::spawn_under_service(ChildProcess& member, const fs::path& socket) {
  member.wrapper_listener_ = std::make_shared<const Descriptor>(listen_at(socket));
  supervisor_.start_service({{helper_program("clrig-service").string(), socket.string()}});
  // Twice what the service manager allows.
  const Time deadline = Clock::now() + std::chrono::seconds(60);
  wait_until([&] { return member.pid_ != 0 || refusal_ || member.is_done(); }, deadline);
  if (member.pid_ != 0) return;
  throw std::runtime_error(
      std::exchange(refusal_, std::nullopt)
          .value_or(member.wrapper_error_.value_or("clrig's service did not start its worker")));
}

ChildProcess& ProcessSet::start(Launch launch) {
  const fs::path socket = next_wrapper_socket();
  ChildProcess& member = add_member(std::move(launch));
  if (member.launch_.spawn_options.service) {
    spawn_under_service(member, socket);
  } else {
    spawn(member);
  }
  return member;
}

std::vector<ChildProcess*> ProcessSet::start_ranks(Launch launcher, const Launch& rank, std::size_t count) {
  const fs::path path = next_wrapper_socket();
  const auto listener = std::make_shared<const Descriptor>(listen_at(path));
  launcher.arguments.insert(launcher.arguments.end(),
                            {helper_program("clrig-rank-wrapper").string(), path.string()});
  launcher.is_worker = false;
  std::vector<ChildProcess*> all{&add_member(std::move(launcher))};
  while (all.size() <= count) {
    all.push_back(&add_member(rank));
    all.back()->wrapper_listener_ = listener;
    all.front()->ranks_.push_back(all.back());
  }
  // The launcher starts after its ranks are registered, since its exit may be reported together with its
  // start, and is judged by its ranks.
  spawn(*all.front());
  return all;
}

std::pair<ChildProcess*, fs::path> ProcessSet::expect_child() {
  const fs::path path = next_wrapper_socket();
  ChildProcess& child = add_member({});
  child.wrapper_listener_ = std::make_shared<const Descriptor>(listen_at(path));
  // Set here, because a driver's fork handler runs before the child can write to its own page.
  Slot& first = child.page().slots[0];
  first.enter(Phase::setup);
  first.begin_call("fork");
  return {&child, path};
}

bool ProcessSet::hold_lock(const fs::path& file) {
  locked_.reset();
  supervisor_.channel().send(Lock{file.string()});
  wait_until([&] { return locked_.has_value(); });
  return locked_ == true;
}

void ProcessSet::finish(ChildProcess& worker) {
  worker.tell(Finish{});
  wait_until([&] { return worker.is_done(); });
}

bool ProcessSet::wait_until(const std::function<bool()>& done, Time deadline) {
  std::vector<Watched> watched;
  while (!done()) {
    if (Clock::now() >= deadline) return false;
    watched.clear();
    for (const auto& member : members_) member.watch(watched);
    watched.push_back({supervisor_.channel().descriptor()});
    const Time wake = std::max(Clock::now(), std::min(deadline, next_check_));
    wait_for_events(watched, wake);
    wake_delay_ = std::max<Seconds>(wake_delay_, Clock::now() - wake);

    for (std::size_t i = 0; i < members_.size(); ++i) {
      const auto own =
          std::span(watched).subspan(i * ChildProcess::watched_count, ChildProcess::watched_count);
      if (std::ranges::all_of(own, [](const Watched& one) { return !one.is_ready; })) continue;
      // In this order, a rank is traced before it gets its first order.
      members_[i].read_wrapper();
      members_[i].read_input();
    }
    if (watched.back().is_ready) read_supervisor();
    if (Clock::now() >= next_check_) check_for_hangs();
    for (auto& member : members_) member.update_threads();
  }
  return true;
}

bool ProcessSet::dismiss() {
  return supervisor_.dismiss(busy_allowance * std::max(hang_after_, Seconds(2)));
}

bool ProcessSet::check_for_suspension() {
  supervisor_saw_stops_.reset();
  supervisor_.channel().send(ReportStops{});
  while (!supervisor_saw_stops_.has_value()) {
    std::vector<Watched> watched{{supervisor_.channel().descriptor()}};
    wait_for_events(watched, Time::max());
    read_supervisor();
  }
  bool suspended = supervisor_saw_stops_ == true;
  for (const auto& member : members_)
    suspended = member.page().user_program.was_stopped.exchange(false) || suspended;
  if (suspended) note_suspension();
  return suspended;
}

void ProcessSet::read_supervisor() {
  while (const auto report = supervisor_.channel().poll()) {
    if (const auto* spawned = std::get_if<Spawned>(&*report)) {
      starting_->on_spawn(spawned->pid);
    } else if (const auto* refused = std::get_if<Refused>(&*report)) {
      refusal_ = refused->message;
    } else if (const auto* locked = std::get_if<Locked>(&*report)) {
      locked_ = locked->held;
    } else if (const auto* stops = std::get_if<Stops>(&*report)) {
      supervisor_saw_stops_ = stops->any;
    } else if (const auto* exited = std::get_if<Exited>(&*report)) {
      for (auto& member : members_) {
        if (member.pid_ != exited->pid || member.exited_ || member.process_ != nullptr) continue;
        member.on_exit(exited->wait_status);
        if (!member.failed_) advanced_ = Clock::now();
      }
    }
  }
  // A scheduler that ends a job signals all its processes, clrig among them. That is no driver's crash.
  throw_if_interrupted();
  if (!supervisor_.channel().is_open()) throw std::runtime_error("clrig's supervisor process was killed");
}

// Detects a pause of the whole virtual machine. No process is told of one, but unlike a busy host it delays
// clrig without keeping it in the run queue.
void ProcessSet::check_for_machine_pause() {
  const auto before = std::exchange(time_in_run_queue_, time_in_run_queue());
  const Seconds wake_delay = std::exchange(wake_delay_, {});
  if (before && time_in_run_queue_ && wake_delay - (*time_in_run_queue_ - *before) > shortest_machine_pause)
    note_suspension();
}

void ProcessSet::end_hung(ChildProcess& member, Failure hang) {
  const auto pids = member.working_pids();
  if (member.tracer_) {
    member.tracer_->detach();
    // A stopped process takes a moment to leave the ptrace stop for an ordinary one.
    sleep_for(std::chrono::milliseconds(20));
  }
  if (is_stopped(member.pid_) || std::ranges::any_of(pids, is_stopped)) {
    note_suspension();
    member.fail(Outcome::harness_error, member.failure_here("stopped by a signal, and not continued"));
  } else {
    member.fail(Outcome::hang, std::move(hang));
    for (const int pid : pids) {
      if (stacks_taken_++ >= most_stacks) break;
      member.stacks_ += (pids.size() > 1 ? "process " + std::to_string(pid) + '\n' : "") + stacks_of(pid);
    }
  }
  (member.wrapper_.is_open() ? member.wrapper_ : supervisor_.channel()).send(Kill{member.pid_, kill_signal});
}

void ProcessSet::check_for_hangs() {
  const Time now = Clock::now();
  const Seconds interval = std::min(hang_after_ / 8, Seconds(0.25));
  // If clrig itself was held up, as in a suspended job, the workers' lack of progress so far proves nothing.
  if (Seconds(now - next_check_) > hang_after_ / 2) advanced_ = now;
  check_for_machine_pause();
  for (auto& member : members_) {
    if (member.changed_phase()) advanced_ = now;
  }
  for (auto& member : members_) {
    auto hang = member.check_for_hang(advanced_);
    if (!hang) continue;
    if (check_for_suspension()) {
      advanced_ = Clock::now();
    } else if (!member.is_done() && !member.process().is_done()) {
      // A thread cannot be killed alone.
      end_hung(member.process(), std::move(*hang));
    }
  }
  next_check_ = Clock::now() + ticks(interval);
}

ToolResult run_tool(std::vector<std::string> arguments, Environment environment) {
  ProcessSet process_set;
  const ChildProcess& tool = process_set.start({std::move(arguments), std::move(environment), false});
  process_set.wait_until([&] { return tool.is_done(); });
  const auto& failed = tool.failed();
  return {failed ? std::optional(failed->failure.message) : std::nullopt, tool.output()};
}

}  // namespace clrig
