#include "harness/protocol/progress.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "harness/protocol/messages.hpp"

namespace clrig {
namespace {

ProgressPage* map_page(int flags, int file) {
  void* memory = ::mmap(nullptr, sizeof(ProgressPage), PROT_READ | PROT_WRITE, flags, file, 0);
  if (memory == MAP_FAILED) throw_errno("cannot map the progress page");
  return static_cast<ProgressPage*>(memory);
}

ProgressPage* open_own_page() {
  const auto path = environment_variable(progress_variable);
  if (!path) return map_page(MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (fs::file_size(*path) != sizeof(ProgressPage)) {
    throw std::runtime_error("the harness is from another build of clrig");
  }
  return map_page(MAP_SHARED, open_file(*path, O_RDWR).get());
}

}  // namespace

bool Slot::claim(int thread, Time since) {
  int owner = 0;
  if (!thread_.compare_exchange_strong(owner, thread)) return owner == thread;
  entered_ = since;
  beat();
  return true;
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
  const auto* busy = std::ranges::find_if(slots, &Slot::is_in_call);
  return busy == slots.end() ? std::nullopt : busy->call();
}

std::uint64_t ProgressPage::beats() const {
  std::uint64_t sum = observed.calls;
  for (const Slot& slot : slots) sum += slot.beats();
  return sum;
}

void UnmapPage::operator()(ProgressPage* page) const {
  ::munmap(page, sizeof(ProgressPage));
}

MappedPage create_progress_page(const fs::path& path) {
  const Descriptor file = open_file(path, O_RDWR | O_CREAT | O_EXCL);
  // Written out, not sparse: on a full disk a hole would become a SIGBUS, and look like the driver's crash.
  write_all(file, std::string(sizeof(ProgressPage), '\0'), path);
  return MappedPage(map_page(MAP_SHARED, file.get()));
}

ProgressPage& progress_page() {
  // Never unmapped: a driver's threads and exit handlers may call in to the last.
  static ProgressPage* const page = open_own_page();
  return *page;
}

void change_progress_page(const fs::path& path) {
  const bool layer_loaded = progress_page().layer_loaded;
  const std::string parents = fs::canonical(environment_variable(progress_variable).value_or(""));
  const Descriptor file = open_file(path, O_RDWR);
  for (const auto& line : split(read_file("/proc/self/maps").value_or(""), '\n')) {
    if (!line.ends_with(' ' + parents)) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address that the kernel has named
    auto* address = reinterpret_cast<void*>(std::stoull(line, nullptr, 16));
    if (::mmap(address, sizeof(ProgressPage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(),
               0) == MAP_FAILED)
      throw_errno("cannot map the progress page");
  }
  ::setenv(progress_variable, path.c_str(), 1);
  ProgressPage& page = progress_page();
  if (!page.slots[0].claim(::gettid(), page.launched))
    throw std::runtime_error("the child still has its parent's progress page");
  page.layer_loaded = layer_loaded;
}

Slot& claim_slot() {
  ProgressPage& page = progress_page();
  for (Slot& slot : page.slots) {
    if (slot.claim(::gettid(), page.launched)) return slot;
  }
  // Threads beyond the page's room go unwatched.
  thread_local Slot spare;
  return spare;
}

}  // namespace clrig
