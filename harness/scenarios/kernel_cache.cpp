#include "harness/scenarios/kernel_cache.hpp"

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
  driver.use_caches_in(folder());
  return driver;
}

std::map<fs::path, std::uintmax_t> KernelCache::entries() const {
  std::map<fs::path, std::uintmax_t> sizes;
  for (const auto& entry : fs::recursive_directory_iterator(folder())) {
    if (!entry.is_symlink() && entry.is_regular_file() && entry.file_size() > 0)
      sizes[entry.path().lexically_relative(folder())] = entry.file_size();
  }
  return sizes;
}

std::set<fs::path> KernelCache::kinds() const {
  std::set<fs::path> all;
  for (const auto& entry : entries()) all.insert(*entry.first.begin());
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
