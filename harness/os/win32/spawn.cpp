#include "harness/os/spawn.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "harness/os/interrupts.hpp"
#include "harness/os/signals.hpp"
#include "harness/os/win32/handles.hpp"
#include "harness/util/errors.hpp"

namespace clrig::os {

using namespace win32;

namespace {

// While its handle is open, no other process gets its id.
class Child {
 public:
  explicit Child(Descriptor process) : process_(std::move(process)) {
    ::RegisterWaitForSingleObject(
        &registration_, handle_of(process_), [](void* /*data*/, BOOLEAN /*timed_out*/) { wake_poll(); },
        nullptr, INFINITE, WT_EXECUTEONLYONCE);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { ::UnregisterWaitEx(registration_, INVALID_HANDLE_VALUE); }

  [[nodiscard]] std::optional<int> wait(Time deadline) const {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(std::max(deadline, Clock::now()) - Clock::now());
    const DWORD timeout =
        deadline == Time::max() ? INFINITE : static_cast<DWORD>(std::max<std::int64_t>(left.count(), 0));
    DWORD status = 0;
    if (::WaitForSingleObject(handle_of(process_), timeout) != WAIT_OBJECT_0) return std::nullopt;
    ::GetExitCodeProcess(handle_of(process_), &status);
    return static_cast<int>(status);
  }

  void kill(int signal) const { ::TerminateProcess(handle_of(process_), status_for_signal(signal)); }

 private:
  Descriptor process_;
  HANDLE registration_ = nullptr;
};

std::map<int, Child>& children() {
  static auto* const all = new std::map<int, Child>;
  return *all;
}

std::vector<int> keys_of(const std::map<int, Child>& all) {
  return map_to_vector(all, [](const auto& entry) { return entry.first; });
}

std::vector<Descriptor>& jobs() {
  static std::vector<Descriptor> all;
  return all;
}

// Only this process has its handle, so however this process ends, Windows ends all that is in the job.
Descriptor make_job() {
  Descriptor job = owned(::CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  if (!job || ::SetInformationJobObject(handle_of(job), JobObjectExtendedLimitInformation, &limits,
                                        sizeof limits) == 0)
    throw_last_error("cannot make a Job Object");
  return job;
}

bool has_processes(const Descriptor& job) {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts{};
  ::QueryInformationJobObject(handle_of(job), JobObjectBasicAccountingInformation, &counts, sizeof counts,
                              nullptr);
  return counts.ActiveProcesses > 0;
}

Descriptor token_for(const ServiceLogon& logon) {
  const Descriptor process = open_process(logon.account_of.value_or(process_id()), PROCESS_QUERY_INFORMATION);
  HANDLE copy = nullptr;
  if (!process ||
      ::DuplicateTokenEx(handle_of(token_of(handle_of(process), TOKEN_DUPLICATE)), TOKEN_ALL_ACCESS, nullptr,
                         SecurityImpersonation, TokenPrimary, &copy) == 0)
    throw_last_error("cannot copy the account's token");
  Descriptor token = owned(copy);
  DWORD session = logon.session.value_or(0);
  if (::SetTokenInformation(copy, TokenSessionId, &session, sizeof session) == 0)
    throw_last_error("cannot start a process in session " + std::to_string(session));
  return token;
}

std::array<Descriptor, 3> inheritable_copies(std::array<int, 3> streams) {
  constexpr std::array own{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
  std::array<Descriptor, 3> copies;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    HANDLE copy = nullptr;
    ::DuplicateHandle(::GetCurrentProcess(),
                      streams.at(i) >= 0 ? handle_of(streams.at(i)) : ::GetStdHandle(own.at(i)),
                      ::GetCurrentProcess(), &copy, 0, TRUE, DUPLICATE_SAME_ACCESS);
    copies.at(i) = owned(copy);
  }
  return copies;
}

// Has the child inherit those streams and no other handle, and be in the job from its first moment.
class Startup {
 public:
  Startup(const std::array<Descriptor, 3>& streams, const Descriptor& job) : job_(handle_of(job)) {
    SIZE_T size = 0;
    ::InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
    list_.resize(size);
    info_.StartupInfo.cb = sizeof info_;
    info_.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list_.data());
    ::InitializeProcThreadAttributeList(info_.lpAttributeList, 2, 0, &size);
    for (const Descriptor& stream : streams) {
      if (stream) inherited_.push_back(handle_of(stream));
    }
    // PROC_THREAD_ATTRIBUTE_JOB_LIST, which older headers lack.
    constexpr DWORD_PTR job_list = 0x2000D;
    if (job) add(job_list, {&job_, 1});
    if (!inherits()) return;
    add(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited_);
    info().dwFlags = STARTF_USESTDHANDLES;
    info().hStdInput = handle_of(streams[0]);
    info().hStdOutput = handle_of(streams[1]);
    info().hStdError = handle_of(streams[2]);
  }
  Startup(const Startup&) = delete;
  Startup& operator=(const Startup&) = delete;
  ~Startup() { ::DeleteProcThreadAttributeList(info_.lpAttributeList); }

  STARTUPINFOW& info() { return info_.StartupInfo; }
  [[nodiscard]] bool inherits() const { return !inherited_.empty(); }

 private:
  void add(DWORD_PTR attribute, std::span<HANDLE> handles) const {
    if (::UpdateProcThreadAttribute(info_.lpAttributeList, 0, attribute, static_cast<void*>(handles.data()),
                                    handles.size_bytes(), nullptr, nullptr) == 0)
      throw_last_error("cannot prepare a process");
  }

  STARTUPINFOEXW info_{};
  std::vector<char> list_;
  std::vector<HANDLE> inherited_;
  HANDLE job_;
};

// Sorted and with each name once, as Windows requires. A name in mixed case was set on top of the inherited
// ones.
std::wstring block_of(const Environment& environment) {
  std::map<std::wstring, std::wstring> entries;
  for (const auto& [name, value] : environment) {
    std::wstring key = wide(name);
    ::CharUpperW(key.data());
    entries[key] = wide(name) + L'=' + wide(value);
  }
  std::wstring block;
  for (const auto& entry : entries) block += entry.second + L'\0';
  return block + L'\0';
}

}  // namespace

int spawn(const SpawnRequest& request) {
  Words arguments = request.arguments;
  if (request.search_path && !fs::path(arguments.at(0)).has_parent_path()) {
    if (const auto found = find_programs(arguments[0]); !found.empty()) arguments[0] = found[0].string();
  }
  Descriptor job = request.dies_with_parent ? make_job() : Descriptor();
  const Descriptor token = request.service ? token_for(*request.service) : Descriptor();
  // Handles cannot be inherited across sessions.
  const bool changes_session = request.service && request.service->session;
  const auto streams = changes_session ? std::array<Descriptor, 3>{} : inheritable_copies(request.streams);
  Startup startup(streams, job);
  // An empty name lets Windows choose the window station of a service that has that account.
  std::wstring desktop = changes_session ? L"WinSta0\\Default" : L"";
  if (request.service && (changes_session || request.service->account_of))
    startup.info().lpDesktop = desktop.data();

  const std::wstring program = wide(arguments[0]);
  std::wstring line = command_line_of(arguments);
  std::wstring variables = block_of(request.environment);
  const std::wstring folder = wide(request.folder.value_or(""));
  // Without a console, it gets no Ctrl-C.
  const DWORD flags =
      CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT |
      (request.group == ProcessGroup::inherit ? 0 : DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
  PROCESS_INFORMATION started{};
  const auto create = [&](auto function, auto... first) {
    return function(first..., program.c_str(), line.data(), nullptr, nullptr,
                    startup.inherits() ? TRUE : FALSE, flags, variables.data(),
                    request.folder ? folder.c_str() : nullptr, &startup.info(), &started) != 0;
  };
  if (!(token ? create(::CreateProcessAsUserW, handle_of(token)) : create(::CreateProcessW)))
    throw_last_error("cannot run " + arguments[0]);
  ::CloseHandle(started.hThread);
  const auto pid = static_cast<int>(started.dwProcessId);
  children().try_emplace(pid, owned(started.hProcess));
  if (job) jobs().push_back(std::move(job));
  return pid;
}

std::optional<int> wait_for_exit(int pid, Time deadline) {
  const auto child = children().find(pid);
  if (child == children().end()) return std::nullopt;
  const auto status = child->second.wait(deadline);
  if (status) children().erase(child);
  return status;
}

// A process that an exception ends has its code as its status, and so has the highest bit set.
std::optional<int> signal_in(int wait_status) {
  if (static_cast<DWORD>(wait_status) == status_for_signal(kill_signal)) return kill_signal;
  return wait_status < -256 ? std::optional(wait_status) : std::nullopt;
}

int exit_status_in(int wait_status) {
  return wait_status;
}

std::optional<ChildEvent> next_child_event(int pid) {
  for (const int child : keys_of(children())) {
    if (const auto status = pid == -1 || pid == child ? wait_for_exit(child, Time{}) : std::nullopt)
      return ChildEvent{child, status};
  }
  return std::nullopt;
}

// A child's end and a request to stop both wake poll_until().
ChildWaiter::ChildWaiter(std::initializer_list<int> /*stop_signals*/) {}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): on Linux it has state
bool ChildWaiter::wait(std::array<int, 2> descriptors, std::optional<Seconds> timeout) const try {
  std::vector<Watched> watched{{descriptors[0]}, {descriptors[1]}};
  wait_for_events(watched, timeout ? Clock::now() + ticks(*timeout) : Time::max());
  return true;
} catch (const Interrupted&) {
  return false;
}

// A process with no error mode shows a dialog when it crashes or lacks a DLL, and waits for an answer.
// Children inherit the mode.
void keep_exit_statuses() {
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
}

// Orphans stay in their Job Object.
bool become_subreaper() {
  return true;
}

void send_signal(int pid, int signal) {
  if (const auto child = children().find(pid); child != children().end()) child->second.kill(signal);
}

void kill_descendants(Time deadline) {
  for (const Descriptor& job : jobs()) ::TerminateJobObject(handle_of(job), status_for_signal(kill_signal));
  stop_services();
  for (const int pid : keys_of(children())) {
    send_signal(pid, kill_signal);
    wait_for_exit(pid, deadline);
  }
  while (std::ranges::any_of(jobs(), has_processes) && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

}  // namespace clrig::os
