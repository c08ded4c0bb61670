#include "harness/os/socket.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <random>

#include "harness/os/interrupts.hpp"
#include "harness/os/win32/handles.hpp"
#include "harness/util/text.hpp"

namespace clrig {

using namespace win32;

namespace {

constexpr DWORD pipe_capacity = 65536;

HANDLE io_event() {
  static HANDLE event = ::CreateEventW(nullptr, TRUE, FALSE, nullptr);
  return event;
}

HANDLE wake_event() {
  static HANDLE event = ::CreateEventW(nullptr, FALSE, FALSE, nullptr);
  return event;
}

bool has_ended(const volatile OVERLAPPED& operation) {
  return operation.Internal != STATUS_PENDING;
}

enum class PipeRole : std::uint8_t { socket, listener, output };

// Windows tells when an operation ends, and not when one could begin. So a watched pipe has a read of no
// bytes under way, which ends once there is something to read. Before that, its server waits for the client.
struct Pipe {
  PipeRole role = PipeRole::socket;
  bool is_connected = true;
  bool is_pending = false;
  bool is_ready = false;
  bool is_broken = false;
  OVERLAPPED operation{};

  void start(int descriptor) {
    if (is_pending || is_ready || is_broken) return;
    operation = {};
    operation.hEvent = io_event();
    HANDLE handle = handle_of(descriptor);
    const bool succeeded = (is_connected ? ::ReadFile(handle, &operation, 0, nullptr, &operation)
                                         : ::ConnectNamedPipe(handle, &operation)) != 0;
    is_pending = !succeeded && ::GetLastError() == ERROR_IO_PENDING;
    // An output pipe whose writers have gone is never ready again.
    is_broken = role == PipeRole::output && is_connected && !succeeded && !is_pending;
    is_ready = !is_pending && !is_broken;
  }

  bool take_readiness() {
    if (is_pending && has_ended(operation)) {
      is_pending = false;
      is_ready = true;
    }
    if (!is_ready) return false;
    is_connected = true;
    // A listener stays ready until its peer is accepted.
    is_ready = role == PipeRole::listener;
    return true;
  }
};

struct Pipes {
  std::mutex mutex;
  std::map<int, Pipe> by_descriptor;
};

// Never freed, since descriptors are closed while the process exits.
Pipes& pipes() {
  static auto* const all = new Pipes;
  return *all;
}

Pipe& pipe_of(int descriptor) {
  const std::scoped_lock lock(pipes().mutex);
  return pipes().by_descriptor[descriptor];
}

// Other users can list the names of pipes, and must not learn the path from one.
std::wstring pipe_name(const fs::path& path) {
  return wide(R"(\\.\pipe\clrig-)" + stable_hash(path.generic_string()));
}

Descriptor make_server(const fs::path& path, PipeRole role) {
  Descriptor server = owned(::CreateNamedPipeW(
      pipe_name(path).c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_REJECT_REMOTE_CLIENTS, 1, pipe_capacity, pipe_capacity, 0, private_access()));
  if (!server) throw_last_error("cannot make a pipe for " + path.string());
  pipe_of(server.get()) = {.role = role, .is_connected = role == PipeRole::socket};
  return server;
}

Descriptor open_client(const fs::path& path, DWORD flags) {
  // The server may not act with the client's rights, which may be a service's.
  Descriptor client =
      owned(::CreateFileW(pipe_name(path).c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
                          flags | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, nullptr));
  if (!client) throw_last_error("cannot open the pipe for " + path.string());
  return client;
}

// Calls ReadFile or WriteFile, and waits for it.
std::optional<std::size_t> transfer(auto function, const Descriptor& pipe, auto bytes) {
  const Descriptor event = owned(::CreateEventW(nullptr, TRUE, FALSE, nullptr));
  OVERLAPPED operation{};
  operation.hEvent = handle_of(event);
  DWORD count = 0;
  const bool began =
      function(handle_of(pipe), bytes.data(), static_cast<DWORD>(bytes.size()), nullptr, &operation) != 0 ||
      ::GetLastError() == ERROR_IO_PENDING;
  return began && ::GetOverlappedResult(handle_of(pipe), &operation, &count, TRUE) != 0 ? std::optional(count)
                                                                                        : std::nullopt;
}

std::optional<std::size_t> read_arrived(const Descriptor& pipe, std::span<char> into) {
  DWORD arrived = 0;
  if (::PeekNamedPipe(handle_of(pipe), nullptr, 0, nullptr, &arrived, nullptr) == 0) return std::nullopt;
  return arrived == 0 ? 0 : transfer(::ReadFile, pipe, into);
}

}  // namespace

void win32::wake_poll() {
  ::SetEvent(wake_event());
}

void win32::forget_pipe(int descriptor) {
  const auto ended = [&] {
    const std::scoped_lock lock(pipes().mutex);
    return pipes().by_descriptor.extract(descriptor);
  }();
  if (!ended || !ended.mapped().is_pending) return;
  // The system writes to the OVERLAPPED until the operation has ended.
  OVERLAPPED& operation = ended.mapped().operation;
  ::CancelIoEx(handle_of(descriptor), &operation);
  while (!has_ended(operation)) ::SleepEx(1, FALSE);
}

void poll_until(std::vector<Watched>& watched, Time deadline) {
  // Starting an operation resets the event that all of them share, so all are started before any is looked
  // at.
  for (const Watched& one : watched) {
    if (one.descriptor >= 0) pipe_of(one.descriptor).start(one.descriptor);
  }
  ::ResetEvent(io_event());
  const auto find_ready = [&] {
    for (Watched& one : watched)
      one.is_ready = one.descriptor >= 0 && pipe_of(one.descriptor).take_readiness();
    return std::ranges::any_of(watched, &Watched::is_ready);
  };
  if (find_ready()) return;
  static const Descriptor timer = make_timer();
  set_timer(timer, std::min(deadline, Clock::now() + std::chrono::hours(1)));
  const std::array events{io_event(), wake_event(), handle_of(timer)};
  ::WaitForMultipleObjects(static_cast<DWORD>(events.size()), events.data(), FALSE, INFINITE);
  find_ready();
}

Descriptor listen_at(const fs::path& path) {
  return make_server(path, PipeRole::listener);
}

Descriptor accept_at(const Descriptor& listener) {
  Pipe& pipe = pipe_of(listener.get());
  pipe.start(listener.get());
  HANDLE copy = nullptr;
  if (pipe.take_readiness())
    ::DuplicateHandle(::GetCurrentProcess(), handle_of(listener), ::GetCurrentProcess(), &copy, 0, FALSE,
                      DUPLICATE_SAME_ACCESS);
  return owned(copy);
}

Descriptor connect_to(const fs::path& path) {
  return open_client(path, FILE_FLAG_OVERLAPPED);
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::random_device random;
  const fs::path name = std::to_string(random()) + '-' + std::to_string(random());
  Descriptor server = make_server(name, PipeRole::socket);
  return {std::move(server), connect_to(name)};
}

void send_all(const Descriptor& socket, std::string_view bytes) {
  while (!bytes.empty() && socket) {
    const auto sent = transfer(::WriteFile, socket, bytes);
    if (!sent) return;
    bytes.remove_prefix(*sent);
  }
}

std::optional<std::size_t> receive_some(const Descriptor& socket, std::string& bytes, bool block) {
  std::array<char, 4096> chunk{};
  const auto count = block ? transfer(::ReadFile, socket, std::span(chunk)) : read_arrived(socket, chunk);
  if (count) bytes.append(chunk.data(), *count);
  return count;
}

Descriptor make_named_pipe(const fs::path& path) {
  return make_server(path, PipeRole::output);
}

Descriptor open_for_output(const fs::path& path) {
  return path == null_device ? open_file(path, O_RDWR) : open_client(path, 0);
}

std::size_t read_named_pipe(const Descriptor& pipe, std::span<char> into) {
  return read_arrived(pipe, into).value_or(0);
}

}  // namespace clrig
