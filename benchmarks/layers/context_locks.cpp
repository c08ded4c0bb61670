#include "benchmarks/layers/context_locks.hpp"

#include <fcntl.h>

#include <algorithm>

#include "harness/os/lock_file.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/util/words.hpp"

namespace clrig::layer {
namespace {

Descriptor locked(const fs::path& path, int flags) {
  Descriptor file = open_file(path, flags);
  lock_exclusively(file, path);
  return file;
}

// The first process to find the owner dead writes the time into the lock file.
Seconds since_found_dead(const fs::path& path) {
  const Time now = Clock::now();
  if (const auto noted = parse_number<Clock::rep>(read_file(path).value_or("")))
    return now - Time(Clock::duration(*noted));
  write_file(path, std::to_string(now.time_since_epoch().count()));
  return {};
}

std::string own_prefix() {
  return std::to_string(process_id()) + '-';
}

}  // namespace

ContextLock::ContextLock(fs::path path) : path_(std::move(path)), lock_(locked(path_, O_RDWR | O_CREAT)) {}

ContextLock::~ContextLock() {
  if (std::error_code ignored; lock_) fs::remove(path_, ignored);
}

ContextLocks::ContextLocks()
    : folder_(fs::path(environment_variable(progress_variable).value_or("")).replace_filename("contexts")) {
  fs::create_directories(folder_);
  lock_ = locked(folder_ / "lock", O_RDONLY | O_CREAT);
}

Holders ContextLocks::holders_of(const std::string& device) const {
  Holders holders;
  std::error_code none_yet;
  for (const auto& entry : fs::directory_iterator(folder_ / device, none_yet)) {
    // Lock files are removed without the folder's lock, so one may vanish at any point here.
    const Descriptor file = open_to_read(entry.path(), Blocking::yes);
    if (!file) continue;
    if (!try_lock(file, Lockers::many)) {
      ++holders.contexts;
      holders.others = holders.others || !entry.path().filename().string().starts_with(own_prefix());
    } else if (fs::exists(entry.path())) {
      const Seconds since = since_found_dead(entry.path());
      holders.since_death = std::min(since, holders.since_death.value_or(since));
    }
  }
  return holders;
}

ContextLock ContextLocks::acquire(const std::string& device) const {
  fs::create_directories(folder_ / device);
  return ContextLock(folder_ / device /
                     (own_prefix() + std::to_string(Clock::now().time_since_epoch().count())));
}

}  // namespace clrig::layer
