// Preloaded into MPI jobs. Open MPI's daemon and MPICH's launcher listen on every address of the host,
// whichever interface they are told to use. This makes "every address" mean the loopback one.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace {

int real_bind(int socket, const void* address, socklen_t size) {
  return static_cast<int>(::syscall(SYS_bind, socket, address, size));
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  if (size >= sizeof(sockaddr_in) && address->sa_family == AF_INET) {
    sockaddr_in own{};
    std::memcpy(&own, address, sizeof own);
    if (own.sin_addr.s_addr == htonl(INADDR_ANY)) own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return real_bind(socket, &own, sizeof own);
  }
  if (size >= sizeof(sockaddr_in6) && address->sa_family == AF_INET6) {
    sockaddr_in6 own{};
    std::memcpy(&own, address, sizeof own);
    if (IN6_IS_ADDR_UNSPECIFIED(&own.sin6_addr)) own.sin6_addr = in6addr_loopback;
    return real_bind(socket, &own, sizeof own);
  }
  return real_bind(socket, address, size);
}
