#include "benchmarks/probes/gl/lazy_function.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace clrig {

void* required(void* address, const char* name) {
  if (address == nullptr) throw unsupported("there is no function {}", name);
  return address;
}

void* extension_function(cl_platform_id platform, const char* name) {
  if (void* address = clGetExtensionFunctionAddressForPlatform(platform, name)) return address;
  throw WorkFailed(Outcome::violation, "missing-function",
                   fmt::format("the device lists an extension, but the driver lacks its function {}", name));
}

void open_library(const char* file) {
  if (cl::attempt(CL(dlopen), file, RTLD_LAZY | RTLD_GLOBAL) == nullptr)
    throw WorkFailed("dlopen", 0, ::dlerror());
}

void* global_symbol(const char* name) {
  return ::dlsym(RTLD_DEFAULT, name);
}

void require_extension(const std::string& list, const std::string& extension, const std::string& owner) {
  if (!has_extension(list, extension)) throw unsupported("{} lacks {}", owner, extension);
}

}  // namespace clrig
