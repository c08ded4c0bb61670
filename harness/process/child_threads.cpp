// The part of ChildProcess for workers that are threads of one process.
#include "harness/process/child_process.hpp"
#include "harness/util/containers.hpp"

namespace clrig {

ChildProcess::ChildProcess(const fs::path& stem, ChildProcess& process, Seconds hang_after)
    : output_(process.output_),
      page_(process.page_),
      process_(&process),
      thread_page_(create_shared<WorkerPage>(stem.string() + ".progress")),
      listener_(listen_at(stem.string() + ".socket")),
      watchdog_(hang_after),
      pid_(process.pid_) {
  thread_page_->launched = process.threads_.empty() ? page_->worker.launched : Clock::now();
  process.threads_.push_back(this);
  process.tell(StartThread{stem.string() + ".socket", stem.string() + ".progress"});
}

void ChildProcess::update_threads() {
  if (is_done()) {
    for (ChildProcess* thread : threads_) {
      if (thread->exited_) continue;
      // A failure that the thread reported first is its own.
      if (!thread->failed_) thread->read_input();
      if (!thread->failed_) thread->failed_ = failed_;
      thread->exited_ = exited_;
    }
    return;
  }
  const auto has_ended = [](const ChildProcess* thread) { return thread->finished_ || thread->failed_; };
  if (!std::ranges::all_of(threads_, has_ended)) {
    for (ChildProcess* thread : threads_) thread->exited_ = has_ended(thread);
  } else if (takes_threads()) {
    // The last thread is not done until the process has exited, so that a failure in the exit is seen.
    is_told_to_finish_ = true;
    tell(Finish{});
  }
}

// A thread of the driver may crash too. The worker that is in a call is then the likeliest cause.
const Slot* ChildProcess::failing_thread() const {
  if (threads_.empty()) return nullptr;
  const auto crashes = tracer_ ? tracer_->crashes() : std::vector<ProcessCrash>{};
  const auto rank = [&](const Slot& slot) {
    return std::tuple(slot.is_worker(), contains(crashes, slot.thread(), &ProcessCrash::thread),
                      slot.is_in_call(), slot.phase() != Phase::start);
  };
  const Slot& likeliest = *std::ranges::max_element(page_->slots, {}, rank);
  return likeliest.is_worker() ? &likeliest : nullptr;
}

}  // namespace clrig
