#include "harness/os/environment.hpp"

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

Environment own_environment() {
  const std::unique_ptr<wchar_t, decltype(&::FreeEnvironmentStringsW)> block(::GetEnvironmentStringsW(),
                                                                             &::FreeEnvironmentStringsW);
  return from_block(block.get());
}

}  // namespace clrig
