#include "harness/drivers/libraries.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>
#include <glob.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <span>

#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

std::vector<fs::path> matching(const fs::path& pattern) {
  glob_t matches{};
  std::vector<fs::path> paths;
  if (::glob(pattern.c_str(), 0, nullptr, &matches) == 0) {
    for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) paths.emplace_back(match);
  }
  ::globfree(&matches);
  return paths;
}

void add_configured_folders(const fs::path& file, std::vector<std::string>& folders, int depth = 0) {
  for (const auto& raw : split(read_file(file).value_or(""), '\n')) {
    const auto line = trim(std::string_view(raw).substr(0, raw.find('#')));
    if (line.starts_with('/')) folders.emplace_back(line);
    if (!line.starts_with("include") || depth > 8) continue;
    for (const auto& included : matching(file.parent_path() / trim(line.substr(7)))) {
      add_configured_folders(included, folders, depth + 1);
    }
  }
}

// The dynamic linker's cache holds each library's whole path as a C string, in every version of its format.
void add_cached_folders(const std::string& name, std::vector<std::string>& folders) {
  static const std::string cache = read_file("/etc/ld.so.cache").value_or("");
  const std::string ending = '/' + name + '\0';
  for (auto at = cache.find(ending); at != std::string::npos; at = cache.find(ending, at + 1)) {
    const std::size_t start = cache.find('/', cache.rfind('\0', at) + 1);
    std::string folder = cache.substr(start, at - start);
    // Those are for particular processors.
    if (folder.find("/glibc-hwcaps/") == std::string::npos) folders.push_back(std::move(folder));
  }
}

// The dynamic linker has the C library's folder built in, such as /lib/x86_64-linux-gnu, and its twin in
// /usr.
void add_built_in_folders(std::vector<std::string>& folders) {
  if (Dl_info libc{}; ::dladdr(::gnu_get_libc_version(), &libc) != 0) {
    const std::string folder = fs::path(libc.dli_fname).parent_path();
    folders.insert(folders.end(), {folder, folder.starts_with("/usr/") ? folder.substr(4) : "/usr" + folder});
  }
  folders.insert(folders.end(), {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
}

// The 32-bit twin of a library is often on the search path too.
bool is_native_library(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  std::string head(EI_NIDENT, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), EI_NIDENT);
  return head.starts_with(ELFMAG) && head[EI_CLASS] == (sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32);
}

fs::path only_icd_under(const fs::path& folder) {
  for (const char* place : {"", "etc/OpenCL/vendors", "share/OpenCL/vendors", "vendors"}) {
    const auto files = icd_files_in(folder / place);
    if (files.size() == 1) return files[0];
    if (files.empty()) continue;
    throw UsageError(fmt::format("{} holds {} drivers; give one of these instead: {}", folder.string(),
                                 files.size(), join({files.begin(), files.end()})));
  }
  throw UsageError(folder.string() + " has no .icd file, in itself or in etc/OpenCL/vendors");
}

fs::path library_named_in(const fs::path& icd, const Environment& env) {
  // Reading a pipe might never end.
  if (std::error_code ignored; fs::is_other(icd, ignored)) throw UsageError(icd.string() + " is not a file");
  const std::string name(trim(split(read_input(icd), '\n')[0]));
  if (name.empty()) throw UsageError(icd.string() + " is empty; it should name a library");
  Environment environment = env;
  environment.merge(own_environment());
  const auto library =
      name.find('/') == std::string::npos ? find_library(name, environment) : icd.parent_path() / name;
  if (library && is_native_library(*library)) return *library;
  if (const auto hidden = hidden_character_in(name)) {
    throw UsageError(
        fmt::format("{} has {}, so it names no library; write it again as plain text without that",
                    icd.string(), *hidden));
  }
  throw UsageError(
      fmt::format("{} names {}, which is missing or is not a library for this machine", icd.string(), name));
}

}  // namespace

std::optional<fs::path> find_library(const std::string& name, const Environment& environment) {
  std::vector<std::string> folders;
  if (const auto path = environment.find("LD_LIBRARY_PATH"); path != environment.end()) {
    folders = split(path->second, ':');
  }
  add_configured_folders("/etc/ld.so.conf", folders);
  add_cached_folders(name, folders);
  add_built_in_folders(folders);
  for (const auto& folder : folders) {
    if (const fs::path path = fs::path(folder) / name; is_native_library(path)) return fs::absolute(path);
  }
  return std::nullopt;
}

std::optional<std::string> hidden_character_in(std::string_view line) {
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) return "the byte-order mark of UTF-16";
  constexpr auto hidden = std::to_array<std::pair<std::string_view, const char*>>({
      {"\ufeff", "a byte-order mark (U+FEFF)"},
      {"\u00a0", "a no-break space (U+00A0)"},
      {"\u200b", "a zero-width space (U+200B)"},
      {"\u200e", "a left-to-right mark (U+200E)"},
      {"\u2060", "a word joiner (U+2060)"},
  });
  for (const auto& [bytes, name] : hidden) {
    if (line.find(bytes) != std::string_view::npos) return name;
  }
  return std::nullopt;
}

std::vector<fs::path> icd_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".icd") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

fs::path library_of(const Driver& driver) {
  const fs::path path = driver.path;
  std::error_code error;
  const auto status = fs::status(path, error);
  if (error) throw UsageError(fmt::format("{}: {}", driver.path, error.message()));
  if (fs::is_directory(status)) return fs::canonical(library_named_in(only_icd_under(path), driver.env));
  if (path.extension() == ".icd") return fs::canonical(library_named_in(path, driver.env));
  if (is_native_library(path)) return fs::canonical(path);
  throw UsageError(driver.path + " is not an .icd file, a vendors folder, an install prefix or a library");
}

}  // namespace clrig
