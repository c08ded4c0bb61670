#include "benchmarks/worker/platform.hpp"

#include <CL/cl_icd.h>

#include <mutex>

#include "benchmarks/worker/icd_entry.hpp"

namespace clrig {
namespace {

// Asks the library itself, as a loader does. Names and versions prove nothing: two builds can share them.
std::vector<cl_platform_id> platforms_of(void* library) {
  const auto list = icd_entry_of(library);
  if (list == nullptr) return {};
  return cl::list<cl_platform_id>(CL_PLATFORM_NOT_FOUND_KHR, cl::Function("clIcdGetPlatformIDsKHR", list));
}

// Asks each library only once. No real program makes that call, so its failing in a forked child or among
// threads would not be a fault that users meet.
std::vector<cl_platform_id> remembered_platforms_of(void* library) {
  static std::mutex mutex;
  static std::map<void*, std::vector<cl_platform_id>> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(library)) known.emplace(library, platforms_of(library));
  return known.at(library);
}

// Every OpenCL object begins with a pointer to its driver's table of functions.
std::string library_behind(cl_platform_id platform) {
  const auto* table = *reinterpret_cast<const cl_icd_dispatch* const*>(platform);
  return os::library_holding(reinterpret_cast<const void*>(table->clGetPlatformInfo));
}

// Loaders silently skip a library that they cannot use, so this finds the reason.
void explain_absence(const Pin& pin) {
  const InFlight in_flight(open_library_call);
  void* library = os::open_library(pin.library);
  if (library == nullptr)
    cl::fail("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, os::library_error(pin.library));
  if (os::symbol_in(library, "clGetExtensionFunctionAddress") == nullptr) {
    throw WorkFailed(Outcome::unsupported, pin.library + " is not an OpenCL driver");
  }
}

}  // namespace

std::vector<cl_platform_id> offered_platforms() {
  progress().enter(Phase::platform);
  return cl::list<cl_platform_id>(CL_PLATFORM_NOT_FOUND_KHR, CL(clGetPlatformIDs));
}

PinnedPlatforms open_platforms(const Pin& pin) {
  const auto offered = offered_platforms();
  if (offered.empty()) {
    explain_absence(pin);
    return {};
  }
  if (pin.layered && !progress_page().layer_loaded) {
    throw WorkFailed(Outcome::harness_error, "the OpenCL loader did not load clrig's layer");
  }

  PinnedPlatforms pinned;
  if (void* library = os::loaded_library(pin.library)) {
    pinned = {remembered_platforms_of(library), os::build_id_of(library)};
  }
  std::erase_if(pinned.platforms, [&](cl_platform_id own) { return !contains(offered, own); });
  if (pinned.platforms.empty()) {
    throw fallback("other-library", "asked for the driver {} but the loader gave {}", pin.library,
                   library_behind(offered[0]));
  }
  if (!pin.build_id.empty() && pinned.build_id != pin.build_id) {
    throw fallback("other-library", "{} was replaced during the run: build-id {} became {}", pin.library,
                   pin.build_id, pinned.build_id);
  }
  return pinned;
}

}  // namespace clrig
