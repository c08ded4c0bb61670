// Stores bytes once each, in compressed chunks that are named by their hash.
#pragma once

#include <memory>
#include <string_view>

#include "harness/trace/records.hpp"
#include "harness/util/aliases.hpp"

namespace clrig::trace {

class TraceFile;

// Content is cut into chunks of this size. A record is one chunk, and may be larger.
inline constexpr std::size_t chunk_bytes = std::size_t{256} << 10U;

ChunkId chunk_id_of(std::string_view bytes);
// The Content that ChunkStore::put() would return.
Content content_of(std::string_view bytes);
std::string compress(std::string_view bytes);
// Throws BadTrace unless the bytes have that id, and are no more than `most`.
std::string decompress(std::string_view packed, const ChunkId& id, std::size_t most);

// The chunks of a trace file, if there is one, and those added since. An added chunk is a file in a folder,
// so several threads and processes can use one store. Reading throws BadTrace.
class ChunkStore {
 public:
  explicit ChunkStore(fs::path folder, std::shared_ptr<const TraceFile> file = {})
      : folder_(std::move(folder)), file_(std::move(file)) {}

  // Adds bytes to the end of `content`, whose size must be a multiple of `chunk_bytes`. Returns how much more
  // disk space the store takes.
  std::size_t append(std::string_view bytes, Content& content) const;
  [[nodiscard]] Content put(std::string_view bytes) const;
  [[nodiscard]] std::string get(const Content& content) const;

  [[nodiscard]] ChunkId put(const TracedProgram& program) const;
  [[nodiscard]] ChunkId put(const TracedLaunch& launch) const;
  // Both are validated.
  [[nodiscard]] TracedProgram program(const ChunkId& id) const;
  [[nodiscard]] TracedLaunch launch(const ChunkId& id) const;

  [[nodiscard]] std::string compressed_chunk(const ChunkId& id) const;
  [[nodiscard]] const fs::path& folder() const { return folder_; }
  // Null if there is none.
  [[nodiscard]] const TraceFile* file() const { return file_.get(); }

 private:
  std::pair<ChunkId, std::size_t> put_chunk(std::string_view bytes) const;  // NOLINT(modernize-use-nodiscard)

  fs::path folder_;
  std::shared_ptr<const TraceFile> file_;
};

// All of a program's sources and headers, one after another.
std::string all_source_of(const TracedProgram& program, const ChunkStore& store);

}  // namespace clrig::trace
