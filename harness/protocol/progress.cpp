#include "harness/protocol/progress.hpp"

#include <stdexcept>
#include <thread>

#include "harness/os/processes.hpp"
#include "harness/protocol/messages.hpp"

namespace clrig {
namespace {

ProgressPage* open_own_page() {
  const auto path = environment_variable(progress_variable);
  if (!path) return static_cast<ProgressPage*>(map_private(sizeof(ProgressPage)));
  if (fs::file_size(*path) != sizeof(ProgressPage)) {
    throw std::runtime_error(
        "the harness is from another build of clrig than this worker; rebuild or reinstall clrig");
  }
  return open_shared<ProgressPage>(*path).release();
}

thread_local WorkerPage* page_of_thread = nullptr;

}  // namespace

bool Slot::claim(int thread, Time since) {
  int owner = thread_;
  if (owner != 0 || !thread_.compare_exchange_strong(owner, thread)) return owner == thread;
  entered_ = since;
  beat();
  return true;
}

void Slot::become_worker(Time since) {
  phase_ = static_cast<std::uint8_t>(Phase::start);
  entered_ = since;
  spent_ = {};
  is_worker_ = true;
}

void Slot::enter(Phase phase) {
  const Time now = Clock::now();
  spent_.at(static_cast<std::size_t>(this->phase())) += now - entered_;
  entered_ = now;
  phase_.store(static_cast<std::uint8_t>(phase));
  beat();
}

Phase Slot::phase() const {
  const auto phase = phase_.load();
  return phase < phase_count ? static_cast<Phase>(phase) : Phase::start;
}

std::optional<std::string> Slot::call() const {
  const auto call = call_;
  if (call[0] == '\0') return std::nullopt;
  return std::string(call.begin(), std::ranges::find(call, '\0'));
}

Seconds Slot::spent_in(Phase phase) const {
  return spent_.at(static_cast<std::size_t>(phase));
}

std::optional<std::string> ProgressPage::call() const {
  const auto busy = std::ranges::find_if(slots, &Slot::is_in_call);
  return busy == slots.end() ? std::nullopt : busy->call();
}

std::uint64_t ProgressPage::beats() const {
  std::uint64_t sum = observed.calls;
  for (const Slot& slot : slots) sum += slot.beats();
  return sum;
}

ProgressPage& progress_page() {
  // Never unmapped: a driver's threads and exit handlers may write to it until the process ends.
  static ProgressPage* const page = open_own_page();
  return *page;
}

void wait_for_faulted_thread() {
  constexpr auto time_to_die = std::chrono::milliseconds(200);
  const ProgressPage& page = progress_page();
  const auto is_delayed = [&] {
    return has_thread_in_ptrace_stop() || Clock::now() < Time(Clock::duration(page.last_fault)) + time_to_die;
  };
  for (const Time limit = Clock::now() + (5 * time_to_die); is_delayed() && Clock::now() < limit;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Slot& claim_slot() {
  ProgressPage& page = progress_page();
  const int thread = thread_id();
  if (page.slots[0].claim(thread, page.worker.launched)) return page.slots[0];
  // The search starts from the thread's id, so that it is short however many threads came before.
  for (std::size_t step = 0; step < slot_count - 1; ++step) {
    Slot& slot = page.slots.at(1 + ((static_cast<std::size_t>(thread) + step) % (slot_count - 1)));
    if (slot.claim(thread, page.worker.launched)) return slot;
  }
  // The threads for which no slot is left share one that the harness does not see.
  static Slot spare;
  return spare;
}

WorkerPage& worker_page() {
  return page_of_thread != nullptr ? *page_of_thread : progress_page().worker;
}

void adopt_worker_page(WorkerPage& page) {
  const auto& slots = progress_page().slots;
  const auto own = std::ranges::find(slots, &progress(), [](const Slot& slot) { return &slot; });
  if (own == slots.end())
    throw std::runtime_error("the process has too many threads for clrig to watch another");
  progress().become_worker(page.launched);
  page.slot = static_cast<std::size_t>(own - slots.begin());
  page_of_thread = &page;
}

Phase worker_phase() {
  return progress().is_worker() ? progress().phase() : progress_page().phase();
}

}  // namespace clrig
