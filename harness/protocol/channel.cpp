#include "harness/protocol/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>

#include "harness/protocol/json.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {
namespace {

// A frame is this header and a CBOR body. CBOR, unlike JSON text, carries paths that are not UTF-8.
struct Header {
  std::uint32_t kind;
  std::uint32_t size;
};

template <class Variant, std::size_t Index = 0>
Variant decode_kind(std::size_t kind, const Json& body) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    throw DecodeError("", "a message of unknown kind");
  } else {
    if (kind == Index) return decode<std::variant_alternative_t<Index, Variant>>(body);
    return decode_kind<Variant, Index + 1>(kind, body);
  }
}

template <class Variant>
std::optional<Variant> take_frame(std::string& bytes) {
  Header header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (bytes.size() < sizeof header + header.size) return std::nullopt;
  const std::string body = bytes.substr(sizeof header, header.size);
  bytes.erase(0, sizeof header + header.size);
  return decode_kind<Variant>(header.kind, Json::from_cbor(body));
}

// A socket's address holds about a hundred bytes, so its folder is named through a descriptor.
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

template <class In, class Out>
void Channel<In, Out>::send(const Out& message) {
  std::string body;
  Json::to_cbor(std::visit([](const auto& held) { return encode(held); }, message), body);
  const Header header{static_cast<std::uint32_t>(message.index()), static_cast<std::uint32_t>(body.size())};
  const std::string frame = std::string(reinterpret_cast<const char*>(&header), sizeof header) + body;

  for (std::string_view rest = frame; !rest.empty() && socket_;) {
    const auto sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EINTR) {
      return;
    }
  }
}

template <class In, class Out>
std::optional<In> Channel<In, Out>::poll() {
  return next(MSG_DONTWAIT);
}

template <class In, class Out>
std::optional<In> Channel<In, Out>::receive() {
  return next(0);
}

template <class In, class Out>
std::optional<In> Channel<In, Out>::next(int flags) {
  while (true) {
    if (auto message = take_frame<In>(pending_)) return message;
    if (!is_open()) return std::nullopt;
    std::array<char, 4096> chunk{};
    const auto count = ::recv(socket_.get(), chunk.data(), chunk.size(), flags);
    if (count > 0) {
      pending_.append(chunk.data(), static_cast<std::size_t>(count));
    } else if (count < 0 && errno == EAGAIN) {
      return std::nullopt;
    } else if (count == 0 || errno != EINTR) {
      open_ = false;
    }
  }
}

template class Channel<Order, Report>;
template class Channel<Report, Order>;
template class Channel<SupervisorOrder, SupervisorReport>;
template class Channel<SupervisorReport, SupervisorOrder>;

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

}  // namespace clrig
