#include "harness/os/disk_space.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

std::optional<std::string> lack_of_disk_space(const fs::path& folder) {
  // This allows for the user's quota.
  ULARGE_INTEGER free{};
  if (::GetDiskFreeSpaceExW(folder.c_str(), &free, nullptr, nullptr) == 0 || free.QuadPart >= plenty_of_bytes)
    return std::nullopt;
  return fmt::format("has only {} KiB free", free.QuadPart / 1024);
}

bool means_full_disk(int error) {
  return error == ENOSPC;
}

bool reserve_disk_space(const Descriptor& file, std::size_t bytes) {
  // A handle that can only append may not allocate.
  const Descriptor writer = owned(::ReOpenFile(handle_of(file), GENERIC_WRITE, share_all, 0));
  FILE_ALLOCATION_INFO allocation{};
  if (!with_errno(writer && ::GetFileSizeEx(handle_of(writer), &allocation.AllocationSize) != 0))
    return false;
  allocation.AllocationSize.QuadPart += static_cast<LONGLONG>(bytes);
  return with_errno(::SetFileInformationByHandle(handle_of(writer), FileAllocationInfo, &allocation,
                                                 sizeof allocation) != 0);
}

// Windows does it when the file is closed.
void release_disk_space(const Descriptor& /*file*/) {}

}  // namespace clrig
