// Emulates drivers that refuse contexts.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>

#include "benchmarks/layers/context_locks.hpp"
#include "benchmarks/layers/emulate.hpp"
#include "benchmarks/layers/queries.hpp"

namespace clrig::layer {
namespace {

struct HeldContext {
  std::vector<ContextLock> context_locks;
  int references = 1;
};

struct ContextLimits {
  cl_icd_dispatch next{};
  std::vector<Fault> rules;
  std::mutex mutex;
  std::map<cl_context, HeldContext> contexts;
};

// Never freed: calls may arrive while the process exits.
ContextLimits& context_limits() {
  static auto* const only = new ContextLimits;
  return *only;
}

// A process that exits normally releases its contexts, as it would on a real driver.
void release_all_locks() {
  const std::scoped_lock lock(context_limits().mutex);
  context_limits().contexts.clear();
}

// A key for the device that is the same in every process that has the same driver.
std::string key_of(cl_device_id device) {
  const auto all = siblings_of(device);
  return std::to_string(std::ranges::find(all, device) - all.begin());
}

cl_int refusal_code(const Fault& rule, const Holders& holders) {
  if (rule.action == FaultAction::limit)
    return holders.contexts >= rule.count ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
  if (rule.action == FaultAction::exclusive) return holders.others ? CL_DEVICE_NOT_AVAILABLE : CL_SUCCESS;
  return holders.since_death && *holders.since_death < rule.delay ? CL_DEVICE_NOT_AVAILABLE : CL_SUCCESS;
}

cl_int admit(std::span<const cl_device_id> devices, HeldContext& held) try {
  const ContextLocks locks;
  for (auto* device : devices) {
    const Holders holders = locks.holders_of(key_of(device));
    for (const Fault& rule : context_limits().rules) {
      if (const cl_int code = refusal_code(rule, holders); code != CL_SUCCESS) return code;
    }
  }
  for (auto* device : devices) held.context_locks.push_back(locks.acquire(key_of(device)));
  return CL_SUCCESS;
} catch (const std::exception& error) {
  // Aborts, because an error code would be mistaken for the emulated refusal.
  std::fprintf(stderr, "clrig's layer: %s\n", error.what());
  std::abort();
}

cl_context keep(cl_context context, HeldContext held) {
  const std::scoped_lock lock(context_limits().mutex);
  if (context != nullptr) context_limits().contexts[context] = std::move(held);
  return context;
}

using Notify = void (*)(const char*, const void*, size_t, void*);

cl_context create(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                  Notify notify, void* data, cl_int* error) {
  HeldContext held;
  if (const cl_int code = admit({devices, devices != nullptr ? count : 0}, held); code != CL_SUCCESS)
    return refuse(code, error);
  return keep(context_limits().next.clCreateContext(properties, count, devices, notify, data, error),
              std::move(held));
}

// Only the driver knows which devices the type selects, so it is called first.
cl_context create_from_type(const cl_context_properties* properties, cl_device_type type, Notify notify,
                            void* data, cl_int* error) {
  cl_context context = context_limits().next.clCreateContextFromType(properties, type, notify, data, error);
  if (context == nullptr) return nullptr;
  HeldContext held;
  const cl_int code = admit(devices_of(context), held);
  if (code == CL_SUCCESS) return keep(context, std::move(held));
  below().clReleaseContext(context);
  return refuse(code, error);
}

cl_int count_reference(cl_context context, int change, cl_int code) {
  const std::scoped_lock lock(context_limits().mutex);
  const auto found = context_limits().contexts.find(context);
  if (code != CL_SUCCESS || found == context_limits().contexts.end()) return code;
  found->second.references += change;
  if (found->second.references == 0) context_limits().contexts.erase(found);
  return code;
}

}  // namespace

void limit_contexts(cl_icd_dispatch& table, std::vector<Fault> rules) {
  context_limits().next = table;
  context_limits().rules = std::move(rules);
  table.clCreateContext = create;
  table.clCreateContextFromType = create_from_type;
  table.clRetainContext = [](cl_context context) {
    return count_reference(context, 1, context_limits().next.clRetainContext(context));
  };
  table.clReleaseContext = [](cl_context context) {
    return count_reference(context, -1, context_limits().next.clReleaseContext(context));
  };
  std::atexit(release_all_locks);
}

}  // namespace clrig::layer
