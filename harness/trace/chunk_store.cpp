#include "harness/trace/chunk_store.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

#include "harness/os/system.hpp"
#include "harness/trace/trace_file.hpp"

namespace clrig::trace {
namespace {

constexpr std::size_t most_record_bytes = std::size_t{4} << 20U;
constexpr std::string_view hexadecimal_digits = "0123456789abcdef";

}  // namespace

ChunkId chunk_id_of(std::string_view bytes) {
  XXH128_canonical_t hash{};
  XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.data(), bytes.size()));
  ChunkId id;
  for (const unsigned byte : hash.digest)
    id += {hexadecimal_digits[byte >> 4U], hexadecimal_digits[byte & 15U]};
  return id;
}

Content content_of(std::string_view bytes) {
  Content content{bytes.size()};
  for (std::size_t at = 0; at < bytes.size(); at += chunk_bytes)
    content.chunks.push_back(chunk_id_of(bytes.substr(at, chunk_bytes)));
  return content;
}

std::string compress(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

std::string decompress(std::string_view packed, const ChunkId& id, std::size_t most) {
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > most) throw BadTrace("a chunk is damaged or too large");
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, packed.data(), packed.size()) != size || chunk_id_of(bytes) != id)
    throw BadTrace("a chunk is damaged");
  return bytes;
}

std::pair<ChunkId, std::size_t> ChunkStore::put_chunk(std::string_view bytes) const {
  const ChunkId id = chunk_id_of(bytes);
  if ((file_ && file_->has(id)) || can_access(folder_ / id, Access::read)) return {id, 0};
  // Renamed when it is whole, since the process may crash and another may be reading.
  const fs::path partial = folder_ / ("partial-" + std::to_string(thread_id()));
  const std::string packed = compress(bytes);
  write_file(partial, packed);
  fs::rename(partial, folder_ / id);
  return {id, packed.size()};
}

std::size_t ChunkStore::append(std::string_view bytes, Content& content) const {
  std::size_t added = 0;
  for (std::size_t at = 0; at < bytes.size(); at += chunk_bytes) {
    auto [id, size] = put_chunk(bytes.substr(at, chunk_bytes));
    content.chunks.push_back(std::move(id));
    added += size;
  }
  content.size += bytes.size();
  return added;
}

Content ChunkStore::put(std::string_view bytes) const {
  Content content;
  append(bytes, content);
  return content;
}

std::string ChunkStore::compressed_chunk(const ChunkId& id) const {
  if (file_ && file_->has(id)) return file_->compressed_chunk(id);
  const bool is_id = id.size() == 32 && id.find_first_not_of(hexadecimal_digits) == std::string::npos;
  if (auto packed = is_id ? read_file(folder_ / id) : std::nullopt) return std::move(*packed);
  throw BadTrace("a chunk is missing");
}

std::string ChunkStore::get(const Content& content) const {
  std::string bytes;
  bytes.reserve(content.size);
  for (const ChunkId& id : content.chunks) bytes += decompress(compressed_chunk(id), id, chunk_bytes);
  if (bytes.size() != content.size) throw BadTrace("a size does not match its chunks");
  return bytes;
}

ChunkId ChunkStore::put(const TracedProgram& program) const {
  return put_chunk(to_json(program)).first;
}

ChunkId ChunkStore::put(const TracedLaunch& launch) const {
  return put_chunk(to_json(launch)).first;
}

TracedProgram ChunkStore::program(const ChunkId& id) const {
  auto record = from_json<TracedProgram>(decompress(compressed_chunk(id), id, most_record_bytes));
  validate(record);
  return record;
}

TracedLaunch ChunkStore::launch(const ChunkId& id) const {
  auto record = from_json<TracedLaunch>(decompress(compressed_chunk(id), id, most_record_bytes));
  validate(record);
  return record;
}

std::string all_source_of(const TracedProgram& program, const ChunkStore& store) {
  std::string text;
  for (const auto& header : program.headers) text += store.get(header.second) + '\n';
  for (const CompilationUnit& unit : program.units) {
    if (unit.kind == UnitKind::source) text += store.get(unit.text) + '\n';
  }
  return text;
}

}  // namespace clrig::trace
