// The folder that the layer writes while a program is recorded. All of the program's processes share it.
#pragma once

#include <atomic>

#include "harness/trace/chunk_store.hpp"

namespace clrig::trace {

// For the layer: the folder. The layer records only if this is set.
inline constexpr const char* spool_variable = "CLRIG_SPOOL";

// Each of a kernel's first launches is recorded. After that, a fixed number are recorded each time its count
// doubles, and only one once its launches have had `bytes_before_sampling` of memory in all.
inline constexpr std::uint64_t launches_before_sampling = 256;
inline constexpr std::uint64_t samples_per_doubling = 8;
inline constexpr std::uint64_t bytes_before_sampling = std::uint64_t{1} << 30U;
// The first launch with new work sizes is recorded too, for this many sizes.
inline constexpr std::size_t most_shapes = 32;
// Recording stops when the compressed data reaches this size.
inline constexpr std::uint64_t most_spool_bytes = std::uint64_t{8} << 30U;

struct KernelCounters {
  // Zero while the entry is free.
  std::atomic<std::size_t> key;
  std::atomic<std::uint64_t> launches;
  std::atomic<std::uint64_t> recorded_bytes;
  std::array<std::atomic<std::uint32_t>, most_shapes> shape_hashes;

  // Counts a launch, and says whether to record it.
  bool take_sample(std::uint32_t shape_hash);
};

// A file that every process maps.
struct SpoolPage {
  // Set by the harness. Without it, the layer makes the program build from source and fills new memory with
  // `unwritten_word`, which a few programs do not survive. With it, binaries load and new memory is zero.
  std::atomic<bool> is_lenient;

  std::atomic<bool> has_filled_memory;
  std::atomic<bool> has_refused_binary;
  // Whether no source has been built since the last refusal.
  std::atomic<bool> awaits_source;
  // The errno of a failed write, after which the recording is worthless.
  std::atomic<int> write_error;
  std::atomic<std::uint64_t> launches;
  std::atomic<std::uint64_t> recorded_launches;
  std::atomic<std::uint64_t> stored_bytes;
  std::array<KernelCounters, 65536> kernels;

  // Kernels for which the table has no room share entries.
  KernelCounters& counters_of(const ChunkId& program, const std::string& kernel);
};

// A line of the journal. A launch has one line before it runs and one after, and the later one counts.
struct SpoolLine {
  std::uint64_t number = 0;
  ChunkId program;
  // Empty for a build.
  std::string kernel;
  ChunkId launch;
  std::string shape;
  // Why the launch could not be recorded.
  std::optional<std::string> omitted;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("program", self.program);
    field("kernel", self.kernel);
    field("launch", self.launch);
    field("shape", self.shape);
    field("omitted", self.omitted);
  }
};

// The folder is also that of a ChunkStore.
struct SpoolFolder {
  [[nodiscard]] fs::path page() const { return path / "page"; }
  [[nodiscard]] fs::path journal() const { return path / "journal"; }
  // Has the id of the program from which the driver made that binary.
  [[nodiscard]] fs::path origin_of(std::string_view binary) const {
    return path / ("binary-" + chunk_id_of(binary));
  }

  fs::path path;
};

}  // namespace clrig::trace
