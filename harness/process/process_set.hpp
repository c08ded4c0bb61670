// Starts a group of child processes, runs their event loop, and detects their hangs.
#pragma once

#include <deque>
#include <functional>

#include "harness/os/processes.hpp"
#include "harness/process/child_process.hpp"
#include "harness/process/supervisor.hpp"

namespace clrig {

inline constexpr Seconds default_hang_after{20};

// Child processes under one supervisor and one event loop. None outlives the set.
class ProcessSet {
 public:
  explicit ProcessSet(Seconds hang_after = default_hang_after,
                      const fs::path& scratch_parent = temporary_folder())
      : hang_after_(hang_after), supervisor_(scratch_parent) {}

  ChildProcess& start(Launch launch);
  // Starts a worker as a thread of that one, which must get no other orders.
  ChildProcess& start_thread(ChildProcess& process);

  // Starts a launcher, with the command for it to run added to its arguments, that will start `count` of
  // `rank`. They get the launcher's environment with their own added. Returns the launcher and then the
  // ranks, which have no process id yet.
  std::vector<ChildProcess*> start_ranks(Launch launcher, const Launch& rank, std::size_t count);

  // Prepares for a worker that another will fork. Returns it, and the socket to which its parent must connect
  // to act as its rank wrapper.
  std::pair<ChildProcess*, fs::path> expect_child();

  // Runs the event loop until `done` holds or the deadline passes, and returns done(). A worker that hangs
  // meanwhile has its stacks taken and is killed, so waiting for workers needs no deadline.
  bool wait_until(const std::function<bool()>& done, Time deadline = Time::max());

  // Gives a worker an order and waits for the answer. Absent if the worker failed.
  template <class R>
  std::optional<R> ask(ChildProcess& worker, const Order& order) {
    worker.tell(order);
    wait_until([&] { return worker.has<R>() || worker.is_done(); });
    return worker.take<R>();
  }

  // Tells a worker to finish, and waits until it has or has failed.
  void finish(ChildProcess& worker);

  // The supervisor runs this when the process set ends, even if clrig has been killed.
  void undo_at_end(const Launch& command, std::string error_message) {
    supervisor_.undo_at_end({command.order(null_device), std::move(error_message)});
  }
  // Has the supervisor lock the file until the undo commands have run. False if another process holds the
  // lock.
  bool hold_lock(const fs::path& file);

  // Kills the remaining processes. False if one would not die.
  bool dismiss();

  // Asks whether any of the process set's processes has been stopped or frozen since the last call, and if so
  // calls note_suspension(). While the supervisor is stopped too, this waits for it.
  bool check_for_suspension();

  [[nodiscard]] const fs::path& scratch() const { return supervisor_.scratch(); }

 private:
  // Makes room for one more member, and returns the stem of its files.
  fs::path next_stem();
  ChildProcess& add_member(Launch launch);
  void spawn(ChildProcess& member);
  void spawn_under_service(ChildProcess& member, const fs::path& socket);
  [[nodiscard]] fs::path next_wrapper_socket() const {
    return scratch() / (std::to_string(members_.size()) + ".wrapper");
  }
  void read_supervisor();
  void check_for_hangs();
  void end_hung(ChildProcess& member, Failure hang);
  void check_for_machine_pause();

  Seconds hang_after_;
  Supervisor supervisor_;
  std::deque<ChildProcess> members_;
  ChildProcess* starting_ = nullptr;
  std::optional<std::string> refusal_;
  std::optional<bool> locked_;
  Time next_check_ = Clock::now();
  std::optional<bool> supervisor_saw_stops_;
  // The most by which a wait has outlasted its deadline, since the last check for hangs.
  Seconds wake_delay_{};
  std::optional<Seconds> time_in_run_queue_ = time_in_run_queue();
  Time advanced_;
  int stacks_taken_ = 0;
};

struct ToolResult {
  // Absent on success; otherwise, say, "exited with status 1".
  std::optional<std::string> problem;
  std::string output;
};

// Runs a program that is not under test, such as Python, to its end.
ToolResult run_tool(std::vector<std::string> arguments, Environment environment = own_environment());

}  // namespace clrig
