// Memory that processes share by mapping one file.
#pragma once

#include <memory>

#include "harness/os/system.hpp"

namespace clrig {

struct Unmap {
  std::size_t size = 0;
  void operator()(void* memory) const;
};
template <class T>
using Mapped = std::unique_ptr<T, Unmap>;

// With `create`, first makes the file and fills it with zeros.
void* map_file(const fs::path& path, std::size_t size, bool create);
// Zeroed memory that no other process sees.
void* map_private(std::size_t size);
// Makes every mapping of the file `from` in this process show the file `to`, at the same address. Linux only.
void remap_file(const fs::path& from, const fs::path& to, std::size_t size);

template <class T>
Mapped<T> open_shared(const fs::path& path) {
  return {static_cast<T*>(map_file(path, sizeof(T), false)), Unmap{sizeof(T)}};
}

template <class T>
Mapped<T> create_shared(const fs::path& path) {
  return {static_cast<T*>(map_file(path, sizeof(T), true)), Unmap{sizeof(T)}};
}

}  // namespace clrig
