#include <dlfcn.h>

#include "benchmarks/worker/platform.hpp"
#include "harness/os/library.hpp"

namespace clrig {

std::string loader_in_use() {
  return os::library_holding(::dlsym(RTLD_NEXT, "clGetPlatformIDs"));
}

}  // namespace clrig
