// The entry points of the OpenCL loader layer.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <stdexcept>

#include "benchmarks/layers/capture/capture.hpp"
#include "benchmarks/layers/device_filter.hpp"
#include "benchmarks/layers/dispatch.hpp"
#include "benchmarks/layers/emulate.hpp"
#include "benchmarks/layers/observe.hpp"
#include "benchmarks/layers/observe_user_program.hpp"
#include "benchmarks/layers/queries.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

constexpr cl_uint entry_count = sizeof(cl_icd_dispatch) / sizeof(void*);

cl_icd_dispatch table_below;
cl_icd_dispatch own_table;

// A table may be shorter than ours, and a layer leaves empty the entries that it does not intercept.
void overlay(cl_icd_dispatch& table, const cl_icd_dispatch* over, cl_uint entries) {
  auto* target = reinterpret_cast<void**>(&table);
  const auto* source = reinterpret_cast<void* const*>(over);
  for (cl_uint i = 0; i < std::min(entries, entry_count); ++i) {
    if (source[i] != nullptr) target[i] = source[i];
  }
}

// A layer may have either entry point. With the newer one, it expects to be told when the process ends.
cl_int start_layer(void* library, const cl_icd_dispatch* target, cl_uint* entries,
                   const cl_icd_dispatch** table) {
  if (const auto init = reinterpret_cast<pfn_clInitLayer>(::dlsym(library, "clInitLayer")))
    return init(entry_count, target, entries, table);
  using InitWithProperties =
      cl_int (*)(cl_uint, const cl_icd_dispatch*, cl_uint*, const cl_icd_dispatch**, const cl_ulong*);
  const auto init = reinterpret_cast<InitWithProperties>(::dlsym(library, "clInitLayerWithProperties"));
  if (init == nullptr) return CL_INVALID_VALUE;
  const cl_int code = init(entry_count, target, entries, table, nullptr);
  if (void* deinit = ::dlsym(library, "clDeinitLayer"); deinit != nullptr && code == CL_SUCCESS)
    ::on_exit([](int /*status*/, void* function) { reinterpret_cast<cl_int (*)()>(function)(); }, deinit);
  return code;
}

// ocl-icd cuts OPENCL_LAYERS at its first colon in place, so that child processes lose all layers but one.
// The variable therefore names this library alone, which loads the others in the loader's order.
void chain_layer(const std::string& path) {
  // Each layer keeps a pointer to the table that it was given, until the process is gone.
  static auto* const tables = new std::deque<cl_icd_dispatch>;
  void* library = ::dlopen(path.c_str(), RTLD_LAZY);
  if (library == nullptr) throw std::runtime_error(::dlerror());
  cl_uint entries = 0;
  const cl_icd_dispatch* table = nullptr;
  if (start_layer(library, &tables->emplace_back(table_below), &entries, &table) != CL_SUCCESS)
    throw std::runtime_error(path + " is not a working OpenCL layer");
  overlay(table_below, table, entries);
}

// A loader adds layers only once it has been asked for platforms. A library such as pyopencl brings a copy of
// its own, and another may then use its objects through the system's, which nothing would have started.
void start_system_loader(const cl_icd_dispatch* first_loader) {
  void* library = ::dlopen("libOpenCL.so.1", RTLD_LAZY);
  void* list_platforms = library != nullptr ? ::dlsym(library, "clGetPlatformIDs") : nullptr;
  Dl_info system{};
  Dl_info first{};
  if (::dladdr(list_platforms, &system) == 0 || ::dladdr(first_loader, &first) == 0 ||
      system.dli_fbase == first.dli_fbase)
    return;
  cl_uint count = 0;
  reinterpret_cast<cl_api_clGetPlatformIDs>(list_platforms)(0, nullptr, &count);
}

cl_int initialise(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                  const cl_icd_dispatch** table) try {
  *own_entries = entry_count;
  *table = &own_table;
  // A second loader gets the same hooks.
  static bool is_initialised = false;
  if (is_initialised) return CL_SUCCESS;
  overlay(table_below, target, entries);
  for (const auto& path : split(environment_variable(layers_variable).value_or(""), ':')) {
    if (!path.empty()) chain_layer(path);
  }
  // Added below the hooks, as if the driver had it, so that faults can be planted in it.
  if (environment_variable(sharing_variable)) imitate_gl_sharing(table_below);
  own_table = table_below;
  plant_faults(own_table);
  if (is_user_program()) filter_devices(own_table);
  capture::record_launches(own_table);
  observe(own_table);
  progress_page().layer_loaded = true;
  is_initialised = true;
  if (is_user_program()) start_system_loader(target);
  return CL_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "clrig's layer: %s\n", error.what());
  return CL_INVALID_VALUE;
}

}  // namespace

const cl_icd_dispatch& below() {
  return table_below;
}

}  // namespace clrig::layer

extern "C" {

CL_API_ENTRY cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                               void* param_value, size_t* param_value_size_ret) {
  constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  return clrig::layer::answer(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
}

CL_API_ENTRY cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                                            cl_uint* num_entries_ret,
                                            const cl_icd_dispatch** layer_dispatch_ret) {
  return clrig::layer::initialise(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

// Khronos's newer loaders call only this one. No property is defined that the layer could use.
CL_API_ENTRY cl_int CL_API_CALL clInitLayerWithProperties(cl_uint num_entries,
                                                          const cl_icd_dispatch* target_dispatch,
                                                          cl_uint* num_entries_ret,
                                                          const cl_icd_dispatch** layer_dispatch_ret,
                                                          const cl_ulong* /*properties*/) {
  return clrig::layer::initialise(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}
}
