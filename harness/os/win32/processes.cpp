#include "harness/os/processes.hpp"

#include "harness/os/win32/handles.hpp"

// After windows.h.
#include <psapi.h>
#include <tlhelp32.h>

namespace clrig {

using namespace win32;

namespace {

Seconds seconds_in(FILETIME time) {
  return Seconds(1e-7 *
                 static_cast<double>((std::uint64_t{time.dwHighDateTime} << 32U) | time.dwLowDateTime));
}

}  // namespace

std::vector<int> threads_of(int pid) {
  std::vector<int> threads;
  const Descriptor snapshot = owned(::CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 entry{sizeof(THREADENTRY32)};
  for (BOOL found = ::Thread32First(handle_of(snapshot), &entry); found != 0;
       found = ::Thread32Next(handle_of(snapshot), &entry)) {
    if (std::cmp_equal(entry.th32OwnerProcessID, pid))
      threads.push_back(static_cast<int>(entry.th32ThreadID));
  }
  return threads;
}

// Windows has no stop signals and no ptrace, and does not count the time for which a thread waits to run.
bool is_stopped(int /*pid*/) {
  return false;
}

bool has_thread_in_ptrace_stop() {
  return false;
}

std::optional<Seconds> time_in_run_queue() {
  return std::nullopt;
}

std::optional<Seconds> cpu_time_of(int pid) {
  FILETIME unused{};
  FILETIME kernel{};
  FILETIME user{};
  const Descriptor process = open_process(pid, PROCESS_QUERY_LIMITED_INFORMATION);
  if (!process || ::GetProcessTimes(handle_of(process), &unused, &unused, &kernel, &user) == 0)
    return std::nullopt;
  // Wine gives zero for every other process.
  const Seconds total = seconds_in(kernel) + seconds_in(user);
  return total > Seconds{} ? std::optional(total) : std::nullopt;
}

std::optional<double> host_memory_mib_of(int pid) {
  const Descriptor process = open_process(pid, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ);
  PROCESS_MEMORY_COUNTERS counters{};
  if (!process || ::GetProcessMemoryInfo(handle_of(process), &counters, sizeof counters) == 0)
    return std::nullopt;
  constexpr std::size_t page_bytes = 4096;
  // A count, and then an entry for each page, with room for the process to grow meanwhile.
  std::vector<PSAPI_WORKING_SET_BLOCK> pages(2 * counters.WorkingSetSize / page_bytes);
  if (::QueryWorkingSet(handle_of(process), pages.data(),
                        static_cast<DWORD>(pages.size() * sizeof pages[0])) == 0)
    return std::nullopt;
  double share = 0;
  // Windows counts at most seven users of a page.
  for (const auto& page : std::span(pages).subspan(1, pages[0].Flags))
    share += page.Shared != 0 && page.ShareCount > 1 ? 1.0 / static_cast<double>(page.ShareCount) : 1;
  return share * page_bytes / mib;
}

}  // namespace clrig
