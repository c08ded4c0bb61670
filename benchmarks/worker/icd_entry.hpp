// Finds the entry point of an OpenCL driver library.
#pragma once

#include <CL/cl_ext.h>

#include "harness/os/library.hpp"

namespace clrig {

// The function with which a loader lists an open library's platforms. Null if the library is not a driver.
inline clIcdGetPlatformIDsKHR_fn icd_entry_of(void* library) {
  constexpr const char* name = "clIcdGetPlatformIDsKHR";
  using Lookup = void* (*)(const char*);
  const auto lookup = reinterpret_cast<Lookup>(os::symbol_in(library, "clGetExtensionFunctionAddress"));
  if (lookup == nullptr) return nullptr;
  void* entry = lookup(name);
  return reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(entry != nullptr ? entry : os::symbol_in(library, name));
}

}  // namespace clrig
