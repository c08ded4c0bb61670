#include "harness/process/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdio>
#include <utility>

#include "harness/os/interrupts.hpp"
#include "harness/os/spawn.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

int spawn_supervisor(const Descriptor& socket, const fs::path& scratch_parent) {
  // Nothing of the caller's stays open, or a supervisor with an unkillable child would hold up a CI job.
  const Descriptor null = open_file(null_device, O_WRONLY);
  return os::spawn({.arguments = {helper_program("clrig-supervisor").string(), scratch_parent.string()},
                    .streams = {socket.get(), null.get(), null.get()},
                    .close_other_descriptors = true,
                    .group = os::ProcessGroup::new_session,
                    .use_vfork = true});
}

}  // namespace

Supervisor::Supervisor(const fs::path& scratch_parent) {
  // No child may inherit our end: one leaked copy would keep the supervisor from seeing clrig exit.
  auto [ours, theirs] = socket_pair();
  channel_ = Channel<SupervisorReport, SupervisorOrder>(std::move(ours));
  pid_ = spawn_supervisor(theirs, scratch_parent);
  theirs = Descriptor();

  const auto first = channel_.receive();
  if (const auto* opened = first ? std::get_if<Opened>(&*first) : nullptr) {
    scratch_ = opened->scratch;
    return;
  }
  os::wait_for_exit(pid_);
  throw_if_interrupted();
  throw std::runtime_error(first ? std::get<Refused>(*first).message
                                 : "clrig's supervisor process exited while starting");
}

Supervisor::~Supervisor() {
  // A kernel cache or a recording can take longer to remove than the wait below.
  if (std::error_code ignored; !has_orders_) fs::remove_all(scratch_, ignored);
  // The supervisor cleans up by itself. This short wait, which an interrupt does not end, lets its children
  // die before clrig returns to its caller.
  try {
    for (const auto& error_message : wait_for_end(Seconds(0.5), poll_until))
      fmt::print(stderr, "clrig: {}\n", printable(error_message));
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
  // Windows does not let the supervisor remove the files that clrig had mapped until now.
  if (std::error_code ignored; this_system == System::windows && !channel_.is_open())
    fs::remove_all(scratch_, ignored);
}

bool Supervisor::dismiss(Seconds timeout) {
  const auto errors = wait_for_end(timeout, wait_for_events);
  if (!errors.empty()) throw std::runtime_error(join(errors, "; "));
  return !channel_.is_open();
}

std::vector<std::string> Supervisor::wait_for_end(Seconds timeout,
                                                  void (*wait)(std::vector<Watched>&, Time)) {
  channel_.send(End{});
  std::vector<std::string> errors;
  const Time deadline = Clock::now() + ticks(has_undos_ ? std::max(timeout, Seconds(60)) : timeout);
  while (channel_.is_open() && Clock::now() < deadline) {
    std::vector<Watched> watched{{channel_.descriptor()}};
    wait(watched, deadline);
    while (const auto report = channel_.poll()) {
      if (const auto* refused = std::get_if<Refused>(&*report)) errors.push_back(refused->message);
    }
  }
  has_undos_ = false;
  if (!channel_.is_open() && pid_ != 0) os::wait_for_exit(std::exchange(pid_, 0));
  return errors;
}

}  // namespace clrig
