// Checks whether this user can use a driver's kernel cache.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "harness/doctor/collect.hpp"
#include "harness/os/system.hpp"
#include "harness/util/text.hpp"

namespace clrig::doctor {
namespace {

std::optional<Cache> locate(Family family, const Environment& environment) {
  const auto value = [&](const char* name) { return lookup_or(environment, name); };
  if (family == Family::pocl) {
    const std::string leaf = value("POCL_KERNEL_CACHE") == "0" ? "/pocl/uncached" : "/pocl/kcache";
    Cache cache{"POCL_CACHE_DIR", "/tmp" + leaf};
    if (environment.contains("HOME")) cache.path = value("HOME") + "/.cache" + leaf;
    if (!value("XDG_CACHE_HOME").empty()) cache.path = value("XDG_CACHE_HOME") + leaf;
    // Unlike XDG_CACHE_HOME, pocl uses this variable even if it is empty.
    if (environment.contains("POCL_CACHE_DIR")) cache.path = value("POCL_CACHE_DIR");
    return cache;
  }
  if (family != Family::nvidia || value("CUDA_CACHE_DISABLE") == "1") return std::nullopt;
  if (!value("CUDA_CACHE_PATH").empty()) return Cache{"CUDA_CACHE_PATH", value("CUDA_CACHE_PATH")};
  if (!value("HOME").empty()) return Cache{"CUDA_CACHE_PATH", value("HOME") + "/.nv/ComputeCache"};
  return std::nullopt;
}

// Tries a real write, since permissions say nothing of quotas, full disks and file servers. The file has no
// name, or has one only for a moment.
int write_error(const fs::path& folder) {
  Descriptor file(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (!file && errno == EOPNOTSUPP) {
    std::string name = folder / ".clrig-XXXXXX";
    const int made = ::mkostemp(name.data(), O_CLOEXEC);
    if (made < 0) return errno;
    file = Descriptor(made);
    ::unlink(name.c_str());
  }
  return file && ::write(file.get(), "x", 1) == 1 ? 0 : errno;
}

// Counts unwritable subfolders, such as a run under sudo leaves. Only the kernels cached in them fail.
std::size_t closed_folders_in(const fs::path& folder) {
  std::size_t count = 0;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    // Drivers name their subfolders by the first characters of a hash. Other entries are not theirs.
    const bool is_drivers = entry.path().filename().string().size() <= 2 && entry.is_directory(ignored);
    if (is_drivers && ::access(entry.path().c_str(), W_OK | X_OK) != 0) ++count;
  }
  return count;
}

}  // namespace

bool forbids_execution(const fs::path& folder) {
  struct statvfs system{};
  return ::statvfs(folder.c_str(), &system) == 0 && (system.f_flag & ST_NOEXEC) != 0;
}

std::optional<Cache> collect_cache(Family family, const Environment& environment) {
  auto cache = locate(family, environment);
  if (!cache) return cache;
  if (cache->path.empty()) {
    cache->obstacle = cache->variable;
    cache->problem = "is set but empty, and the driver takes that for a folder's name";
    cache->is_unwritable = true;
    return cache;
  }
  // The driver makes the folders that are missing.
  const fs::path wanted = fs::absolute(cache->path);
  fs::path nearest = wanted;
  for (std::error_code error; !fs::exists(fs::symlink_status(nearest, error));) {
    if (error == std::errc::filename_too_long) break;
    nearest = nearest.parent_path();
  }

  if (const int error = write_error(nearest); error != 0) {
    cache->problem = fmt::format("cannot be written: {}", std::strerror(error));
    cache->is_unwritable = error != ENOSPC && error != EDQUOT;
  } else if (family == Family::pocl && forbids_execution(nearest)) {
    cache->problem = "is on a file system mounted noexec, and pocl loads its kernels from there as libraries";
  } else if (const std::size_t closed = closed_folders_in(wanted); closed > 0) {
    cache->problem = fmt::format("holds {} that cannot be written", counted(closed, "folder"));
  }
  if (!cache->problem.empty()) cache->obstacle = nearest;
  return cache;
}

}  // namespace clrig::doctor
