// The kernels that a user's program has launched and the programs that it has built, in one execution. The
// layer writes them to a file that all of the program's processes map, so that they survive a crash.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "harness/util/aliases.hpp"

namespace clrig {

struct KernelEntry {
  // Of the whole name. Zero while the entry is free.
  std::atomic<std::size_t> hash;
  std::atomic<std::uint64_t> launches;
  std::array<char, 112> name;
};

struct BuildEntry {
  std::array<char, 24> call;
  std::array<char, 216> options;
  double seconds;
  int code;
  // False for ever if the call crashed or hung.
  std::atomic<bool> has_returned;
};

struct ProgramActivity {
  // A hash table. Launches of kernels for which it has no room are only counted.
  std::array<KernelEntry, 1024> kernels;
  std::atomic<std::uint64_t> other_launches;
  // It may exceed the size of `builds`, which has the first ones.
  std::atomic<std::uint32_t> build_count;
  std::array<BuildEntry, 1024> builds;
  std::atomic<std::uint32_t> failed_build_count;
};

// What the folder of a worker that runs a user's program holds.
struct ProgramFolder {
  // It lies beside the worker's progress page.
  explicit ProgramFolder(fs::path progress_page)
      : path(std::move(progress_page.replace_extension(".program"))) {}

  [[nodiscard]] fs::path scratch() const { return path / "scratch"; }
  [[nodiscard]] fs::path output() const { return path / "output"; }
  [[nodiscard]] fs::path activity() const { return path / "activity"; }
  // The source, options and log of each build that failed or never returned.
  [[nodiscard]] fs::path builds() const { return path / "builds"; }

  fs::path path;
};

template <std::size_t Size>
void store_text(std::string_view text, std::array<char, Size>& place) {
  place.at(text.copy(place.data(), Size - 1)) = '\0';
}

// The program may have overwritten the terminator.
template <std::size_t Size>
std::string stored_text(const std::array<char, Size>& place) {
  const std::string_view all(place.data(), Size);
  return std::string(all.substr(0, all.find('\0')));
}

}  // namespace clrig
