#include "benchmarks/probes/resource_usage.hpp"

#include <malloc.h>
#include <sys/prctl.h>

#include <algorithm>

#include "harness/os/system.hpp"

namespace clrig {
namespace {

std::string own_proc_file(const std::string& name) {
  auto text = read_file("/proc/self/" + name);
  if (!text) throw_errno("cannot read /proc/self/" + name);
  return std::move(*text);
}

double bytes_under(const std::string& text, const std::string& key) {
  double kib = 0;
  for (auto at = text.find(key); at != std::string::npos; at = text.find(key, at + 1))
    kib += static_cast<double>(std::strtoull(&text[at + key.size()], nullptr, 10));
  return 1024 * kib;
}

double entries_in(const char* folder) {
  return static_cast<double>(std::distance(fs::directory_iterator(folder), {}));
}

// By a walk of the page tables: the kernel's running counts lag by many pages.
double anonymous_bytes() {
  const std::string text = own_proc_file(fs::exists("/proc/self/smaps_rollup") ? "smaps_rollup" : "smaps");
  return bytes_under(text, "\nAnonymous:") + bytes_under(text, "\nSwap:") + bytes_under(text, "\nPss_Shmem:");
}

}  // namespace

void disable_huge_pages() {
  ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

Metrics own_resource_usage() {
  const auto heap = ::mallinfo2();
  ::malloc_trim(0);
  return {{"heap", static_cast<double>(heap.uordblks + heap.hblkhd)},
          {"resident", anonymous_bytes()},
          {"mappings", static_cast<double>(std::ranges::count(own_proc_file("maps"), '\n'))},
          {"descriptors", entries_in("/proc/self/fd")},
          {"threads", entries_in("/proc/self/task")}};
}

double resident_bytes() {
  return std::stod(split(own_proc_file("statm"), ' ').at(1)) * static_cast<double>(::getpagesize());
}

}  // namespace clrig
