#include "harness/trace/trace_file.hpp"

#include <bit>
#include <cstring>
#include <set>

#include "harness/os/files.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/util/errors.hpp"

namespace clrig::trace {
namespace {

static_assert(std::endian::native == std::endian::little, "a trace's numbers are little-endian");

constexpr std::string_view magic = "clrig trace\n";
constexpr std::size_t header_bytes = magic.size() + sizeof trace_format;
constexpr std::size_t most_index_bytes = std::size_t{64} << 20U;
constexpr std::size_t most_chunks = std::size_t{4} << 20U;

// The end of the file. The table lies just before it.
struct Footer {
  std::uint64_t chunk_count;
  std::array<char, 32> index_id;
};

std::string_view id_in(const TraceFile::Row& row) {
  return {row.id.data(), row.id.size()};
}

template <class Plain>
std::string_view bytes_of(const Plain* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(Plain)};
}

// Calls `on_record` with the id of each launch and program, and `on_content` with what those refer to.
void walk(const TraceIndex& index, const ChunkStore& store, auto on_record, auto on_content) {
  std::set<ChunkId> seen;
  for (const IndexEntry& entry : index.entries) {
    throw_if_interrupted();
    if (!seen.insert(entry.launch + std::to_string(entry.kernel)).second) continue;
    const TracedLaunch launch = store.launch(entry.launch);
    const TracedKernel& kernel = index.kernels[entry.kernel];
    if (launch.program != kernel.program || launch.kernel != kernel.name)
      throw BadTrace("a launch does not match the index");
    on_record(entry.launch);
    for (const TracedMemory& memory : launch.memories) {
      on_content(memory.before);
      if (memory.after) on_content(*memory.after);
    }
    if (!seen.insert(launch.program).second) continue;
    const TracedProgram program = store.program(launch.program);
    on_record(launch.program);
    for (const CompilationUnit& unit : program.units) on_content(unit.text);
    for (const auto& header : program.headers) on_content(header.second);
  }
}

}  // namespace

TraceFile::TraceFile(const fs::path& path) : path_(path), file_(open_to_read(path, Blocking::no)) {
  if (!file_) throw BadTrace(errno_text(errno));
  if (!fs::is_regular_file(path)) throw BadTrace("it is not a regular file");
  size_ = fs::file_size(path);
  if (size_ < header_bytes || read(0, magic.size()) != magic)
    throw BadTrace(R"(it does not begin as a trace does; "clrig record" makes one)");
  std::uint32_t format = 0;
  std::memcpy(&format, read(magic.size(), sizeof format).data(), sizeof format);
  if (format != trace_format) {
    throw BadTrace("it has format " + std::to_string(format) + ", and this clrig reads only format " +
                   std::to_string(trace_format) + "; it may be from a newer clrig");
  }
  Footer footer{};
  std::memcpy(&footer, read(size_ - sizeof footer, sizeof footer).data(), sizeof footer);
  if (footer.chunk_count == 0 || footer.chunk_count > most_chunks) throw BadTrace("it is cut off or damaged");
  const std::size_t table_bytes = footer.chunk_count * sizeof(Row);
  const std::string table = read(size_ - sizeof footer - table_bytes, table_bytes);
  table_.resize(footer.chunk_count);
  std::memcpy(table_.data(), table.data(), table_bytes);
  std::ranges::sort(table_, {}, id_in);
  index_id_.assign(footer.index_id.data(), footer.index_id.size());
}

std::string TraceFile::read(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) throw BadTrace("it is cut off or damaged");
  std::string bytes(size, '\0');
  if (!read_at(file_, offset, bytes)) throw BadTrace("it cannot be read to its end");
  return bytes;
}

const TraceFile::Row* TraceFile::find(const ChunkId& id) const {
  const auto row = std::ranges::lower_bound(table_, std::string_view(id), {}, id_in);
  return row != table_.end() && id_in(*row) == id ? &*row : nullptr;
}

std::string TraceFile::compressed_chunk(const ChunkId& id) const {
  const Row* row = find(id);
  if (row == nullptr || row->size > most_index_bytes) throw BadTrace("it is cut off or damaged");
  return read(row->offset, row->size);
}

TraceIndex TraceFile::index() const {
  auto index = from_json<TraceIndex>(decompress(compressed_chunk(index_id_), index_id_, most_index_bytes));
  validate(index);
  return index;
}

std::shared_ptr<const TraceFile> open_checked(const fs::path& path) try {
  auto file = std::make_shared<const TraceFile>(path);
  // No file can lie under /dev/null, so every chunk must be in the trace.
  const ChunkStore store("/dev/null", file);
  std::map<ChunkId, std::size_t> sizes;
  walk(
      file->index(), store, [](const ChunkId&) {},
      [&](const Content& content) {
        std::uint64_t size = 0;
        for (const ChunkId& id : content.chunks) {
          const auto [known, is_new] = sizes.try_emplace(id);
          if (is_new) known->second = decompress(store.compressed_chunk(id), id, chunk_bytes).size();
          size += known->second;
        }
        if (size != content.size) throw BadTrace("a size does not match its chunks");
      });
  return file;
} catch (const BadTrace& error) {
  throw UsageError("cannot read the trace " + path.string() + ": " + error.what());
}

void write_trace(const fs::path& path, const TraceIndex& index, const ChunkStore& store) {
  const auto write_to = [&](const Descriptor& file) {
    write_all(file, std::string(magic).append(bytes_of(&trace_format)), path);
    std::map<ChunkId, TraceFile::Row> table;
    std::uint64_t offset = header_bytes;
    const auto add = [&](const ChunkId& id, const std::string& packed) {
      TraceFile::Row& row = table[id] = {.offset = offset, .size = packed.size()};
      id.copy(row.id.data(), row.id.size());
      write_all(file, packed, path);
      offset += packed.size();
    };
    const auto copy = [&](const ChunkId& id) {
      if (!table.contains(id)) add(id, store.compressed_chunk(id));
    };
    walk(index, store, copy, [&](const Content& content) { std::ranges::for_each(content.chunks, copy); });

    const std::string text = to_json(index);
    const ChunkId index_id = chunk_id_of(text);
    add(index_id, compress(text));
    Footer footer{table.size()};
    index_id.copy(footer.index_id.data(), footer.index_id.size());
    const auto rows = map_values(std::move(table));
    write_all(file, std::string(bytes_of(rows.data(), rows.size())).append(bytes_of(&footer)), path);
  };
  replace_file_by(path, write_to, owner_only);
}

}  // namespace clrig::trace
