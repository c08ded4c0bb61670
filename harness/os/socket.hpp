// Stream sockets between the processes of one host. No child inherits them.
#pragma once

#include "harness/os/posix.hpp"

namespace clrig {

// Neither limits the path's length. The listening socket does not block.
Descriptor listen_at(const fs::path& path);
Descriptor connect_to(const fs::path& path);
// Returns an empty descriptor if no peer is waiting.
Descriptor accept_at(const Descriptor& listener);
std::pair<Descriptor, Descriptor> socket_pair();

// Drops the bytes, without SIGPIPE, if the peer has gone.
void send_all(const Descriptor& socket, std::string_view bytes);
// The peer then reads the end of the stream, and can still answer.
void finish_sending(const Descriptor& socket);
// Appends what has arrived to `bytes`. Returns how much that was, or nothing once the peer has gone.
std::optional<std::size_t> receive_some(const Descriptor& socket, std::string& bytes, bool block);

}  // namespace clrig
