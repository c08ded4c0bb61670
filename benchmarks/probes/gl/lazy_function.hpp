// Functions that are looked up at their first use, and then called like OpenCL's.
#pragma once

#include "benchmarks/worker/devices.hpp"

// `find` takes the function's name and returns its address.
#define CLRIG_LAZY(find, function)                                               \
  ::clrig::cl::Function(#function, [&] {                                         \
    static auto* const found = reinterpret_cast<decltype(&(function))>(          \
        ::clrig::required(reinterpret_cast<void*>(find(#function)), #function)); \
    return found;                                                                \
  }())

namespace clrig {

// Throws `unsupported` for a null address.
void* required(void* address, const char* name);

// For an extension that the device lists, so a null address is the driver's fault.
void* extension_function(cl_platform_id platform, const char* name);

// Opens a library and makes its symbols global, as if the worker were linked to it.
void open_library(const char* file);

// Finds a symbol in those libraries or the worker.
void* global_symbol(const char* name);

// Throws `unsupported` unless the list, which is separated by spaces, has the extension.
void require_extension(const std::string& list, const std::string& extension, const std::string& owner);

}  // namespace clrig
