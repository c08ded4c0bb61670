// Stream sockets and named pipes between the processes of one host. No child inherits them. On Windows both
// are named pipes, whose path only gives them a name, and a listener accepts one peer.
#pragma once

#include "harness/os/system.hpp"

namespace clrig {

// Neither limits the path's length. The listening socket does not block.
Descriptor listen_at(const fs::path& path);
Descriptor connect_to(const fs::path& path);
// Returns an empty descriptor if no peer is waiting.
Descriptor accept_at(const Descriptor& listener);
std::pair<Descriptor, Descriptor> socket_pair();

// Drops the bytes, without SIGPIPE, if the peer has gone.
void send_all(const Descriptor& socket, std::string_view bytes);
// Appends what has arrived to `bytes`. Returns how much that was, or nothing once the peer has gone.
std::optional<std::size_t> receive_some(const Descriptor& socket, std::string& bytes, bool block);

// Returns the end to read, which never shows as closed.
Descriptor make_named_pipe(const fs::path& path);
// Opens that pipe, or the null device, for a child's output. Writing to it never raises SIGPIPE.
Descriptor open_for_output(const fs::path& path);
// Reads what has arrived, and returns how much that was. Never blocks.
std::size_t read_named_pipe(const Descriptor& pipe, std::span<char> into);

}  // namespace clrig
