#include "harness/protocol/sharing_mode.hpp"

namespace clrig {

Axis sharing_axis() {
  constexpr auto names = names_of(SharingMode{});
  return optional_axis(choice_axis(sharing_mode_axis, {names.begin(), names.end()},
                                   "Whether the workers are processes, threads with a context each, or "
                                   "threads with a queue each on one context"));
}

SharingMode sharing_mode_of(const Axes& axes) {
  const auto found = axes.find(sharing_mode_axis);
  if (found == axes.end()) return SharingMode::processes;
  return from_name<SharingMode>(to_text(found->second)).value_or(SharingMode::processes);
}

std::string counted_workers(std::size_t count, SharingMode mode) {
  const std::string number = std::to_string(count);
  if (mode == SharingMode::processes) return number + (count == 1 ? " process" : " processes");
  return number + (count == 1 ? " thread" : " threads");
}

std::string workers_text(std::size_t count, SharingMode mode) {
  if (mode == SharingMode::processes || count == 1) return counted_workers(count, mode);
  return counted_workers(count, mode) +
         (mode == SharingMode::contexts ? " with a context each" : " with a queue each on one context");
}

std::string crash_warning(int workers, SharingMode mode) {
  if (mode == SharingMode::processes || workers == 1) return "";
  return " A crash or hang in one thread takes down " +
         (workers == 2 ? "both" : "all " + std::to_string(workers)) +
         ", so be ready to restart the process and repeat its requests.";
}

}  // namespace clrig
