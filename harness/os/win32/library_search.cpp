#include <array>

#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"
#include "harness/os/win32/handles.hpp"
#include "harness/os/win32/pe_file.hpp"

namespace clrig {

using namespace win32;

bool is_native_library(const fs::path& path) {
  return read_pe_file(path).value_or(PeFile{}).is_native();
}

// In LoadLibrary's order, but never in the current folder.
std::optional<fs::path> find_library(const std::string& name, const Environment& environment) {
  std::array<wchar_t, MAX_PATH> system{};
  ::GetSystemDirectoryW(system.data(), MAX_PATH);
  std::vector<fs::path> folders{system.data(), fs::path(system.data()).parent_path()};
  append_all(folders, path_folders_in(environment));
  for (const fs::path& folder : folders) {
    if (folder.is_absolute() && is_native_library(folder / name)) return folder / name;
  }
  return std::nullopt;
}

}  // namespace clrig
