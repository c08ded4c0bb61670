#include "harness/trial/kernel_cache.hpp"

#include <algorithm>

namespace clrig {
namespace {

void copy_tree(const fs::path& from, const fs::path& to) {
  fs::remove_all(to);
  fs::create_directory(to);
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    const fs::path place = to / entry.path().lexically_relative(from);
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, place);
    } else if (entry.is_directory()) {
      fs::create_directory(place, entry);
    } else if (entry.is_regular_file()) {
      fs::copy_file(entry, place);
    }
  }
}

}  // namespace

PinnedDriver KernelCache::used_by(PinnedDriver driver) const {
  use_caches_in(folder(), driver.environment);
  return driver;
}

std::vector<KernelCache::Entry> KernelCache::entries() const {
  std::vector<Entry> all;
  for (const auto& file : fs::recursive_directory_iterator(folder())) {
    if (!file.is_symlink() && file.is_regular_file() && file.file_size() > 0)
      all.push_back({file.path().lexically_relative(folder()), file.file_size()});
  }
  std::ranges::sort(all, std::greater{}, [&](const Entry& entry) {
    return std::pair(fs::last_write_time(folder() / entry.path), entry.size);
  });
  return all;
}

std::set<fs::path> KernelCache::kinds() const {
  std::set<fs::path> all;
  for (const auto& entry : entries()) all.insert(*entry.path.begin());
  return all;
}

void KernelCache::remember() const {
  copy_tree(folder(), copy());
}

void KernelCache::restore_with_cut(const fs::path& entry, std::uintmax_t size) const {
  copy_tree(copy(), folder());
  fs::permissions(folder() / entry, fs::perms::owner_write, fs::perm_options::add);
  fs::resize_file(folder() / entry, size);
}

}  // namespace clrig
