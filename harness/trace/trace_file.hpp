// Reads and writes a trace as one file. docs/traces.md describes the format.
#pragma once

#include "harness/os/system.hpp"
#include "harness/trace/chunk_store.hpp"

namespace clrig::trace {

inline constexpr std::uint32_t trace_format = 1;

// Everything here throws BadTrace for a file that cannot be read as a trace.
class TraceFile {
 public:
  // Reads only the table of chunks.
  explicit TraceFile(const fs::path& path);

  [[nodiscard]] bool has(const ChunkId& id) const { return find(id) != nullptr; }
  [[nodiscard]] std::string compressed_chunk(const ChunkId& id) const;
  [[nodiscard]] TraceIndex index() const;
  // The hash of the index, and so of everything in the trace.
  [[nodiscard]] const ChunkId& id() const { return index_id_; }
  [[nodiscard]] const fs::path& path() const { return path_; }

  // A row of the table, as the file has it.
  struct Row {
    std::array<char, 32> id;
    std::uint64_t offset;
    std::uint64_t size;
  };

 private:
  [[nodiscard]] const Row* find(const ChunkId& id) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t size) const;

  fs::path path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  // Sorted by id.
  std::vector<Row> table_;
  ChunkId index_id_;
};

// Opens a trace that a user named, and checks every record and chunk in it. Throws UsageError.
std::shared_ptr<const TraceFile> open_checked(const fs::path& path);

// Writes the index and all that it refers to, atomically and for the owner alone.
void write_trace(const fs::path& path, const TraceIndex& index, const ChunkStore& store);

}  // namespace clrig::trace
