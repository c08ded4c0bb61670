#include "harness/protocol/channel.hpp"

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

}  // namespace

template <class In, class Out>
void Channel<In, Out>::send(const Out& message) {
  std::string body;
  Json::to_cbor(std::visit([](const auto& held) { return encode(held); }, message), body);
  const Header header{static_cast<std::uint32_t>(message.index()), static_cast<std::uint32_t>(body.size())};
  send_all(socket_, std::string(reinterpret_cast<const char*>(&header), sizeof header) + body);
}

template <class In, class Out>
std::optional<In> Channel<In, Out>::next(bool block) {
  while (true) {
    if (auto message = take_frame<In>(pending_)) return message;
    if (!is_open()) return std::nullopt;
    const auto received = receive_some(socket_, pending_, block);
    if (received == 0U) return std::nullopt;
    open_ = received.has_value();
  }
}

template class Channel<Order, Report>;
template class Channel<Report, Order>;
template class Channel<SupervisorOrder, SupervisorReport>;
template class Channel<SupervisorReport, SupervisorOrder>;

}  // namespace clrig
