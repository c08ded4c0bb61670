#include "harness/os/environment.hpp"

#include "harness/os/win32/handles.hpp"
#include "harness/util/text.hpp"

namespace clrig {

using namespace win32;

Environment own_environment() {
  const std::unique_ptr<wchar_t, decltype(&::FreeEnvironmentStringsW)> block(::GetEnvironmentStringsW(),
                                                                             &::FreeEnvironmentStringsW);
  return from_block(block.get());
}

Words path_folders_in(const Environment& environment) {
  Words folders;
  for (const auto& [name, value] : environment) {
    if (folded(name) == "path") folders = split(value, list_separator);
  }
  std::erase(folders, "");
  return folders;
}

}  // namespace clrig
