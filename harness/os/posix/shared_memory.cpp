#include "harness/os/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace clrig {
namespace {

void* map_memory(void* address, std::size_t size, int flags, int file, const std::string& name) {
  void* memory = ::mmap(address, size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (memory == MAP_FAILED) throw_errno("cannot map " + name);
  return memory;
}

}  // namespace

void Unmap::operator()(void* memory) const {
  ::munmap(memory, size);
}

void* map_file(const fs::path& path, std::size_t size, bool create) {
  const Descriptor file = open_file(path, create ? O_RDWR | O_CREAT | O_EXCL : O_RDWR);
  // Written out, not sparse: on a full disk a hole would become a SIGBUS, and look like the driver's crash.
  if (create) write_all(file, std::string(size, '\0'), path);
  return map_memory(nullptr, size, MAP_SHARED, file.get(), path);
}

void* map_private(std::size_t size) {
  return map_memory(nullptr, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, "memory");
}

void remap_file(const fs::path& from, const fs::path& to, std::size_t size) {
  const std::string ending = ' ' + fs::canonical(from).string();
  const Descriptor file = open_file(to, O_RDWR);
  for (const auto& line : split(read_file("/proc/self/maps").value_or(""), '\n')) {
    if (!line.ends_with(ending)) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address that the kernel has named
    auto* address = reinterpret_cast<void*>(std::stoull(line, nullptr, 16));
    map_memory(address, size, MAP_SHARED | MAP_FIXED, file.get(), to);
  }
}

}  // namespace clrig
