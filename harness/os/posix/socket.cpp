#include "harness/os/socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace clrig {
namespace {

// A socket's address holds only about a hundred bytes, so its folder is named through a descriptor.
Descriptor unix_socket(const fs::path& path, int flags, int (*attach)(int, const sockaddr*, socklen_t)) {
  const Descriptor folder = open_file(path.parent_path(), O_PATH | O_DIRECTORY);
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name = "/proc/self/fd/" + std::to_string(folder.get()) + '/' + path.filename().string();
  name.copy(std::data(address.sun_path), sizeof address.sun_path - 1);

  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (!socket || attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw_errno("cannot open the socket " + path.string());
  }
  return socket;
}

}  // namespace

Descriptor listen_at(const fs::path& path) {
  Descriptor socket = unix_socket(path, SOCK_NONBLOCK, ::bind);
  if (::listen(socket.get(), SOMAXCONN) != 0) throw_errno("cannot listen at " + path.string());
  return socket;
}

Descriptor accept_at(const Descriptor& listener) {
  return Descriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
}

Descriptor connect_to(const fs::path& path) {
  return unix_socket(path, 0, ::connect);
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void send_all(const Descriptor& socket, std::string_view bytes) {
  while (!bytes.empty() && socket) {
    const auto sent = ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

std::optional<std::size_t> receive_some(const Descriptor& socket, std::string& bytes, bool block) {
  std::array<char, 4096> chunk{};
  const auto count =
      TEMP_FAILURE_RETRY(::recv(socket.get(), chunk.data(), chunk.size(), block ? 0 : MSG_DONTWAIT));
  if (count < 0 && errno == EAGAIN) return 0;
  if (count <= 0) return std::nullopt;
  bytes.append(chunk.data(), static_cast<std::size_t>(count));
  return count;
}

Descriptor make_named_pipe(const fs::path& path) {
  if (::mkfifo(path.c_str(), 0600) != 0) throw_errno("cannot make " + path.string());
  // As a writer too, so that it never reads as closed.
  return open_file(path, O_RDWR | O_NONBLOCK);
}

Descriptor open_for_output(const fs::path& path) {
  return open_file(path, O_RDWR);
}

std::size_t read_named_pipe(const Descriptor& pipe, std::span<char> into) {
  return read_some(pipe, into).value_or(0);
}

}  // namespace clrig
