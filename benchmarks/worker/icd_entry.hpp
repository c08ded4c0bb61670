#pragma once

#include <CL/cl_ext.h>
#include <dlfcn.h>

namespace clrig {

// How a loader asks an open driver library for its platforms. Null if it is no driver.
inline clIcdGetPlatformIDsKHR_fn icd_entry_of(void* library) {
  constexpr const char* name = "clIcdGetPlatformIDsKHR";
  using Lookup = void* (*)(const char*);
  const auto lookup = reinterpret_cast<Lookup>(::dlsym(library, "clGetExtensionFunctionAddress"));
  if (lookup == nullptr) return nullptr;
  void* entry = lookup(name);
  return reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(entry != nullptr ? entry : ::dlsym(library, name));
}

}  // namespace clrig
