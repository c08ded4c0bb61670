// Typed messages over a local socket. Both ends are always the same build of clrig.
#pragma once

#include <optional>
#include <string>

#include "harness/os/socket.hpp"

namespace clrig {

// In and Out are variants of messages.
template <class In, class Out>
class Channel {
 public:
  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // A message to a peer that has gone is dropped; only reading notices that it has gone.
  void send(const Out& message);
  // The next message if all of it has arrived. Never blocks.
  std::optional<In> poll() { return next(false); }
  // Blocks. Absent once the peer has gone.
  std::optional<In> receive() { return next(true); }

  // Whether more can be read.
  [[nodiscard]] bool is_open() const { return socket_ && open_; }
  [[nodiscard]] int descriptor() const { return is_open() ? socket_.get() : -1; }

 private:
  std::optional<In> next(bool block);

  Descriptor socket_;
  bool open_ = true;
  std::string pending_;
};

}  // namespace clrig
