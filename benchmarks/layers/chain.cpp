#include "benchmarks/layers/chain.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <stdexcept>

#include "harness/os/library.hpp"
#include "harness/os/system.hpp"

namespace clrig::layer {
namespace {

// A layer may have either entry point. With the newer one, it expects to be told when the process ends.
cl_int start_layer(void* library, const cl_icd_dispatch* target, cl_uint* entries,
                   const cl_icd_dispatch** table) {
  if (const auto init = reinterpret_cast<pfn_clInitLayer>(os::symbol_in(library, "clInitLayer")))
    return init(entry_count, target, entries, table);
  using InitWithProperties =
      cl_int (*)(cl_uint, const cl_icd_dispatch*, cl_uint*, const cl_icd_dispatch**, const cl_ulong*);
  const auto init = reinterpret_cast<InitWithProperties>(os::symbol_in(library, "clInitLayerWithProperties"));
  if (init == nullptr) return CL_INVALID_VALUE;
  const cl_int code = init(entry_count, target, entries, table, nullptr);
  if (void* deinit = os::symbol_in(library, "clDeinitLayer"); deinit != nullptr && code == CL_SUCCESS) {
    static auto* const pending = new std::vector<cl_int (*)()>;
    pending->push_back(reinterpret_cast<cl_int (*)()>(deinit));
    std::atexit([] {
      pending->back()();
      pending->pop_back();
    });
  }
  return code;
}

}  // namespace

void overlay(cl_icd_dispatch& table, const cl_icd_dispatch* over, cl_uint entries) {
  auto* target = reinterpret_cast<void**>(&table);
  const auto* source = reinterpret_cast<void* const*>(over);
  for (cl_uint i = 0; i < std::min(entries, entry_count); ++i) {
    if (source[i] != nullptr) target[i] = source[i];
  }
}

void chain_layers(const std::string& paths, cl_icd_dispatch& table) {
  // Each layer keeps a pointer to the table that it was given, until the process is gone.
  static auto* const tables = new std::deque<cl_icd_dispatch>;
  for (const auto& path : split(paths, list_separator)) {
    if (path.empty()) continue;
    void* library = os::open_library(path);
    if (library == nullptr) throw std::runtime_error(os::library_error(path));
    cl_uint entries = 0;
    const cl_icd_dispatch* own = nullptr;
    if (start_layer(library, &tables->emplace_back(table), &entries, &own) != CL_SUCCESS)
      throw std::runtime_error(path + " is not a working OpenCL layer");
    overlay(table, own, entries);
  }
}

}  // namespace clrig::layer
