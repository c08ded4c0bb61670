// Starts and stops the supervisor, the process that is the parent of all others that clrig starts.
#pragma once

#include "harness/os/files.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/protocol/supervisor_messages.hpp"
#include "harness/util/clock.hpp"

namespace clrig {

// The harness's end of a supervisor process (supervisor_main.cpp). With nothing spawned, it is simply a
// scratch folder that goes away even if clrig is killed.
class Supervisor {
 public:
  explicit Supervisor(const fs::path& scratch_parent = temporary_folder());
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  [[nodiscard]] const fs::path& scratch() const { return scratch_; }
  [[nodiscard]] Channel<SupervisorReport, SupervisorOrder>& channel() {
    has_orders_ = true;
    return channel_;
  }

  void undo_at_end(const Undo& undo) {
    channel_.send(undo);
    has_undos_ = true;
  }

  void start_service(const StartService& order) {
    channel().send(order);
    has_undos_ = true;
  }

  // Has the supervisor kill the remaining processes. False if one is still alive after `timeout`, because it
  // is stuck in the kernel. Throws if an undo command failed.
  bool dismiss(Seconds timeout);

 private:
  // Returns the error messages of the undo commands that failed.
  std::vector<std::string> wait_for_end(Seconds timeout, void (*wait)(std::vector<Watched>&, Time));

  Channel<SupervisorReport, SupervisorOrder> channel_;
  fs::path scratch_;
  int pid_ = 0;
  // Or a service to remove. Either is worth a longer wait.
  bool has_undos_ = false;
  // If not, it is only a scratch folder.
  bool has_orders_ = false;
};

}  // namespace clrig
