#include "harness/os/shared_memory.hpp"

#include <fcntl.h>

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

namespace {

// A file that is shorter grows to that size, with zeros.
void* map_view(HANDLE file, std::size_t size, const std::string& name) {
  const Descriptor mapping =
      owned(::CreateFileMappingW(file, nullptr, PAGE_READWRITE, 0, static_cast<DWORD>(size), nullptr));
  void* memory = mapping ? ::MapViewOfFile(handle_of(mapping), FILE_MAP_WRITE, 0, 0, size) : nullptr;
  if (memory == nullptr) throw_last_error("cannot map " + name);
  return memory;
}

}  // namespace

void Unmap::operator()(void* memory) const {
  ::UnmapViewOfFile(memory);
}

void* map_file(const fs::path& path, std::size_t size, bool create) {
  const Descriptor file = open_file(path, create ? O_RDWR | O_CREAT | O_EXCL : O_RDWR);
  return map_view(handle_of(file), size, path.string());
}

void* map_private(std::size_t size) {
  return map_view(INVALID_HANDLE_VALUE, size, "memory");
}

}  // namespace clrig
