#include "harness/bundle/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <memory>

#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"

namespace clrig::bundle {
namespace {

// The size limit, both packed and unpacked. It is several times the most evidence that a bundle takes.
constexpr std::size_t most_mib = 32;
constexpr std::size_t most_bytes = most_mib << 20U;
constexpr int most_entries = 256;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

std::string error_of(const Archive& tar) {
  const char* error = archive_error_string(tar.get());
  return error != nullptr ? error : "libarchive gives no reason";
}

la_ssize_t append(archive* /*tar*/, void* bytes, const void* more, std::size_t size) {
  static_cast<std::string*>(bytes)->append(static_cast<const char*>(more), size);
  return static_cast<la_ssize_t>(size);
}

[[noreturn]] void refuse(const fs::path& path, const std::string& reason) {
  throw UsageError("{} is not a usable bundle: {}", path.string(), printable(reason));
}

[[noreturn]] void refuse_size(const fs::path& path) {
  refuse(path, fmt::format("it is too large; a bundle holds at most {} MiB", most_mib));
}

[[noreturn]] void refuse_damage(const fs::path& path, const std::string& detail) {
  refuse(path, fmt::format("it is damaged, or is no .tar.gz file ({}); ask for another copy", detail));
}

// Uses zlib directly, because libarchive does not verify gzip's checksum.
std::string inflated(const fs::path& path) {
  std::error_code error;
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) refuse(path, "it is not a file");
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(::gzopen(path.c_str(), "rbe"), ::gzclose);
  if (!file) throw UsageError("cannot read {}: {}", path.string(), std::strerror(errno));
  if (fs::file_size(path) > most_bytes) refuse_size(path);

  std::string bytes;
  std::array<char, 16384> chunk{};
  for (int count = 0; (count = ::gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    bytes.append(chunk.data(), static_cast<std::size_t>(count));
    if (bytes.size() > most_bytes) refuse_size(path);
  }
  int status = Z_OK;
  ::gzerror(file.get(), &status);
  if (status != Z_OK) refuse_damage(path, status == Z_BUF_ERROR ? "it ends early" : ::zError(status));
  return bytes;
}

// Rejects links and paths that escape. They could not harm clrig, but the user may unpack the file with tar.
std::string checked_name(archive_entry* entry, const fs::path& path) {
  const char* given = archive_entry_pathname(entry);
  const std::string name = given != nullptr ? given : "";
  if (name.empty() || name.starts_with('/') || contains(split(name, '/'), ".."))
    refuse(path,
           fmt::format(R"("{}" is a path outside the bundle's folder; do not unpack the bundle)", name));
  const auto type = archive_entry_filetype(entry);
  if ((type != AE_IFREG && type != AE_IFDIR) || archive_entry_hardlink(entry) != nullptr)
    refuse(path, fmt::format(R"("{}" is a link or a special file; do not unpack the bundle)", name));
  return fs::path(name).lexically_normal();
}

}  // namespace

bool fits_in_archive(const std::map<std::string, std::string>& files) {
  // A header, and the padding to a whole block.
  constexpr std::size_t overhead = 2048;
  std::size_t bytes = 0;
  for (const auto& file : files) bytes += file.second.size() + overhead;
  return bytes <= most_bytes && std::ssize(files) <= most_entries;
}

std::string pack(const std::map<std::string, std::string>& files) {
  std::string bytes;
  const Archive tar(archive_write_new(), archive_write_free);
  const auto check = [&](bool holds) {
    if (!holds) throw std::runtime_error("cannot pack the bundle: " + error_of(tar));
  };
  check(archive_write_set_format_ustar(tar.get()) == ARCHIVE_OK);
  check(archive_write_add_filter_gzip(tar.get()) == ARCHIVE_OK);
  check(archive_write_set_bytes_in_last_block(tar.get(), 1) == ARCHIVE_OK);
  check(archive_write_open(tar.get(), &bytes, nullptr, append, nullptr) == ARCHIVE_OK);
  for (const auto& [name, text] : files) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
    archive_entry_set_size(entry.get(), std::ssize(text));
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    check(archive_write_header(tar.get(), entry.get()) == ARCHIVE_OK);
    check(archive_write_data(tar.get(), text.data(), text.size()) == std::ssize(text));
  }
  check(archive_write_close(tar.get()) == ARCHIVE_OK);
  return bytes;
}

std::map<std::string, std::string> unpack(const fs::path& path) {
  const std::string bytes = inflated(path);
  const Archive tar(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(tar.get());
  if (archive_read_open_memory(tar.get(), bytes.data(), bytes.size()) != ARCHIVE_OK)
    refuse_damage(path, error_of(tar));

  std::map<std::string, std::string> files;
  // A sparse file unpacks to more than the archive holds.
  std::size_t room = most_bytes;
  for (int entries = 1;; ++entries) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(tar.get(), &entry);
    if (status == ARCHIVE_EOF) return files;
    if (status != ARCHIVE_OK) refuse_damage(path, error_of(tar));
    if (entries > most_entries) refuse(path, fmt::format("it has over {} entries", most_entries));
    const std::string name = checked_name(entry, path);
    if (archive_entry_filetype(entry) == AE_IFDIR) continue;

    const auto size = static_cast<std::size_t>(archive_entry_size(entry));
    if (size > room) refuse_size(path);
    room -= size;
    std::string text(size, '\0');
    if (archive_read_data(tar.get(), text.data(), size) != std::ssize(text))
      refuse_damage(path, name + " ends early");
    // With two entries of one name, a person could read one while clrig runs the other.
    if (!files.emplace(name, std::move(text)).second)
      refuse(path, fmt::format(R"("{}" is there twice)", name));
  }
}

}  // namespace clrig::bundle
