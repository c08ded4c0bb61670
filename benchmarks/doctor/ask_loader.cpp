// Finds out which libraries the host's loader would open, and lets it open none. That needs this program to
// define dlopen, which would change where drivers find their own libraries, so it is separate from
// inspect.cpp.
#include <CL/cl.h>
#include <dlfcn.h>

#include <array>

#include "benchmarks/doctor/check_main.hpp"

namespace clrig::doctor {
namespace {

// Null until the loader itself is open.
std::vector<std::string>* requested = nullptr;

// Uses the cl_loader_info extension, which began in ocl-icd.
std::string description_of(void* loader) {
  constexpr cl_uint version = 2;
  constexpr cl_uint name = 3;
  constexpr cl_uint vendor = 4;
  using Query = cl_int (*)(cl_uint, std::size_t, void*, std::size_t*);
  using Lookup = void* (*)(const char*);
  const auto lookup = reinterpret_cast<Lookup>(::dlsym(loader, "clGetExtensionFunctionAddress"));
  const auto query =
      reinterpret_cast<Query>(lookup != nullptr ? lookup("clGetICDLoaderInfoOCLICD") : nullptr);
  if (query == nullptr) return {};
  const auto text = [&](cl_uint what) {
    std::array<char, 256> buffer{};
    query(what, buffer.size() - 1, buffer.data(), nullptr);
    return std::string(buffer.data());
  };
  return text(name) + ' ' + text(version) + ", " + text(vendor);
}

}  // namespace

Json answer(const std::vector<std::string>& /*words*/) {
  static Requests requests;
  void* loader = ::dlopen(loader_library, RTLD_LAZY);
  const auto list = loader != nullptr ? FUNCTION_OF(loader, clGetPlatformIDs) : nullptr;
  if (list == nullptr) return encode(Requests{.error = ::dlerror()});

  requests.path = os::library_holding(reinterpret_cast<const void*>(list));
  requested = &requests.libraries;
  const InFlight in_flight("clGetPlatformIDs");
  cl_uint count = 0;
  list(0, nullptr, &count);
  requests.description = description_of(loader);
  return encode(requests);
}

}  // namespace clrig::doctor

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" void* dlopen(const char* name, int flags) noexcept {
  using clrig::doctor::requested;
  if (requested == nullptr || name == nullptr)
    return reinterpret_cast<decltype(&dlopen)>(::dlsym(RTLD_NEXT, "dlopen"))(name, flags);
  requested->emplace_back(name);
  return nullptr;
}
