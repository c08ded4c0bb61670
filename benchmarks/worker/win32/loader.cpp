// The worker's ICD loader on Windows. Khronos's loads every driver in the registry, and in an administrator's
// or a service's process it ignores the variables that name a driver or a layer. This one loads the pinned
// driver alone, or else passes calls to the host's loader, and adds the layers to either.
#include "benchmarks/layers/chain.hpp"
#include "benchmarks/worker/icd_entry.hpp"
#include "benchmarks/worker/platform.hpp"
#include "harness/protocol/opencl_names.hpp"

namespace clrig {
namespace {

cl_int CL_API_CALL list_no_platforms(cl_uint /*room*/, cl_platform_id* /*platforms*/, cl_uint* count) {
  if (count != nullptr) *count = 0;
  return CL_PLATFORM_NOT_FOUND_KHR;
}

// Every OpenCL object begins with a pointer to its driver's table of functions.
cl_icd_dispatch functions_of_driver(const std::string& path) {
  cl_icd_dispatch table{};
  const auto list = icd_entry_of(os::open_library(path));
  cl_platform_id first = nullptr;
  if (cl_uint count = 0; list != nullptr && list(0, nullptr, &count) == CL_SUCCESS && count > 0)
    list(1, &first, nullptr);
  if (first != nullptr) table = **reinterpret_cast<const cl_icd_dispatch* const*>(first);
  table.clGetPlatformIDs = first != nullptr ? list : list_no_platforms;
  return table;
}

cl_icd_dispatch functions_of_hosts_loader() {
  void* loader = os::open_library(loader_library);
  if (loader == nullptr)
    cl::fail("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, os::library_error(loader_library));
  cl_icd_dispatch table{};
#define CLRIG_LOOK_UP(name) table.name = reinterpret_cast<decltype(table.name)>(os::symbol_in(loader, #name));
  CLRIG_OPENCL_CALLS(CLRIG_LOOK_UP)
  CLRIG_FURTHER_CALLS(CLRIG_LOOK_UP)
#undef CLRIG_LOOK_UP
  return table;
}

const cl_icd_dispatch& functions() {
  static const cl_icd_dispatch table = [] {
    // Or the host's loader would add the layers too, where it obeys that variable.
    const auto layers = environment_variable("OPENCL_LAYERS");
    set_environment_variable("OPENCL_LAYERS", std::nullopt);
    const auto pinned = environment_variable(pinned_library_variable);
    cl_icd_dispatch made = pinned ? functions_of_driver(*pinned) : functions_of_hosts_loader();
    layer::chain_layers(layers.value_or(""), made);
    return made;
  }();
  return table;
}

}  // namespace

std::string loader_in_use() {
  return environment_variable(pinned_library_variable)
             ? "clrig's own"
             : os::path_of_library(os::loaded_library(loader_library));
}

// The worker declares OpenCL's functions as imported, so it calls each through a pointer of this name, which
// Windows would otherwise fill in from OpenCL.dll.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,*-throwing-static-*,cert-err58-cpp)
#define CLRIG_IMPORT(name)                                               \
  extern "C" decltype(cl_icd_dispatch::name) __imp_##name;               \
  decltype(cl_icd_dispatch::name) __imp_##name = [](auto... arguments) { \
    return functions().name(arguments...);                               \
  };
CLRIG_OPENCL_CALLS(CLRIG_IMPORT)
CLRIG_FURTHER_CALLS(CLRIG_IMPORT)
#undef CLRIG_IMPORT
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,*-throwing-static-*,cert-err58-cpp)

}  // namespace clrig
