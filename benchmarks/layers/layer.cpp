// The entry points of the OpenCL loader layer.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <stdexcept>

#include "benchmarks/layers/capture/capture.hpp"
#include "benchmarks/layers/chain.hpp"
#include "benchmarks/layers/device_filter.hpp"
#include "benchmarks/layers/dispatch.hpp"
#include "benchmarks/layers/emulate.hpp"
#include "benchmarks/layers/observe.hpp"
#include "benchmarks/layers/observe_user_program.hpp"
#include "benchmarks/layers/queries.hpp"
#include "harness/os/library.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

cl_icd_dispatch table_below;
cl_icd_dispatch own_table;

// A loader adds layers only once it has been asked for platforms. A library such as pyopencl brings a copy of
// its own, and another may then use its objects through the system's, which nothing would have started.
void start_system_loader(const cl_icd_dispatch* first_loader) {
  void* list_platforms = os::symbol_in(os::open_library(loader_library), "clGetPlatformIDs");
  const std::string first = os::library_holding(first_loader);
  if (list_platforms == nullptr || first == os::unknown_library ||
      first == os::library_holding(list_platforms))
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
  // ocl-icd cuts OPENCL_LAYERS at its first colon in place, so that child processes lose all layers but one.
  // The variable therefore names this library alone, which loads the others.
  chain_layers(environment_variable(layers_variable).value_or(""), table_below);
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
