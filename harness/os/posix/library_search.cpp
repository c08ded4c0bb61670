#include <dlfcn.h>
#include <elf.h>
#include <glob.h>
#include <gnu/libc-version.h>

#include <fstream>
#include <span>

#include "harness/os/environment.hpp"
#include "harness/util/text.hpp"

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
    // glibc-hwcaps folders hold builds for particular processors.
    if (!contains(folder, "/glibc-hwcaps/")) folders.push_back(std::move(folder));
  }
}

// The dynamic linker has the C library's folder built in, such as /lib/x86_64-linux-gnu, and the same folder
// under /usr.
void add_built_in_folders(std::vector<std::string>& folders) {
  if (Dl_info libc{}; ::dladdr(::gnu_get_libc_version(), &libc) != 0) {
    const std::string folder = fs::path(libc.dli_fname).parent_path();
    folders.insert(folders.end(), {folder, folder.starts_with("/usr/") ? folder.substr(4) : "/usr" + folder});
  }
  folders.insert(folders.end(), {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
}

}  // namespace

bool is_native_library(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  std::string head(EI_NIDENT, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), EI_NIDENT);
  return head.starts_with(ELFMAG) && head[EI_CLASS] == (sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32);
}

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

}  // namespace clrig
