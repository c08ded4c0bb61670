#pragma once

#include <poll.h>

#include "harness/protocol/channel.hpp"
#include "harness/util/clock.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {

// TMPDIR, or else /tmp.
fs::path temporary_folder();

// The harness's end of a keeper process (keeper_main.cpp). With nothing spawned, it is simply a scratch
// folder that goes away even if clrig is killed.
class Keeper {
 public:
  explicit Keeper(const fs::path& scratch_parent = temporary_folder());
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper();

  [[nodiscard]] const fs::path& scratch() const { return scratch_; }
  [[nodiscard]] Channel<KeeperReport, KeeperOrder>& channel() { return channel_; }

  void undo_at_end(const Undo& undo) {
    channel_.send(undo);
    has_undos_ = true;
  }

  // Has it kill what is left. False if something still lives after `patience`: a process stuck in the kernel.
  // Throws if something could not be undone.
  bool dismiss(Seconds patience);

 private:
  // Returns the complaints about undos that failed.
  std::vector<std::string> wait_for_end(Seconds patience, void (*wait)(std::vector<pollfd>&, Time));

  Channel<KeeperReport, KeeperOrder> channel_;
  fs::path scratch_;
  int pid_ = 0;
  bool has_undos_ = false;
};

}  // namespace clrig
