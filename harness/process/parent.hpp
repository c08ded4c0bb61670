// What the supervisor and the wrappers share. They are small programs that link none of the rest of this
// layer.
#pragma once

#include <fcntl.h>

#include "harness/os/spawn.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {

using HarnessChannel = Channel<SupervisorOrder, SupervisorReport>;

// The child has a session of its own and default signals, whatever clrig's caller blocked or ignored.
inline int start_child(const Spawn& order) {
  const Descriptor input = open_file(null_device, O_RDONLY);
  const Descriptor output = open_for_output(order.output);
  return os::spawn({.arguments = order.arguments,
                    .search_path = true,
                    .environment = from_entries(order.environment),
                    .streams = {input.get(), output.get(), output.get()},
                    .group = os::ProcessGroup::new_session,
                    .signals = os::Signals::reset,
                    .terminal = order.spawn_options.terminal,
                    .user = order.spawn_options.user,
                    .folder = order.spawn_options.folder,
                    .service = order.spawn_options.service,
                    .dies_with_parent = true});
}

// For a wrapper: carries out orders to kill the child, and returns its wait status. Absent if clrig has gone,
// or the wrapper is to stop.
inline std::optional<int> wait_for_child(int pid, HarnessChannel& harness) {
  // Blocks SIGCHLD only now, so that the worker has inherited the launcher's signal mask.
  const os::ChildWaiter waiter;
  while (harness.is_open()) {
    while (const auto event = os::next_child_event(pid)) {
      if (event->wait_status) return event->wait_status;
      harness.send(Stops{true});
    }
    if (!waiter.wait({harness.descriptor(), -1})) break;
    while (const auto order = harness.poll()) os::send_signal(pid, std::get<Kill>(*order).signal);
  }
  return std::nullopt;
}

}  // namespace clrig
