// Its words are one of these, after "c++" if it is to begin as a C++ program does, by loading libstdc++:
//   library NAME     open it, as a loader would
//   offer [NAME]...  list platforms and devices as any program would, and say what part those libraries had
//   late NAME        list them, and then open it
//   gpus             list NVML's GPUs
//   sample [ID]...   ask NVML about those devices
#include <CL/cl_ext.h>

#include <array>
#include <span>

#include "benchmarks/doctor/check_main.hpp"
#include "benchmarks/telemetry/nvml.hpp"
#include "benchmarks/telemetry/telemetry.hpp"
#include "benchmarks/worker/icd_entry.hpp"

namespace clrig::doctor {
namespace {

// Calls a listing function whose arguments end in (capacity, array, count). Returns nothing if it fails.
template <class T, class Function, class... Query>
std::vector<T> list(const char* call, Function function, Query... query) {
  const InFlight in_flight(call);
  cl_uint count = 0;
  if (function == nullptr || function(query..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<T> items(count);
  if (function(query..., count, items.data(), nullptr) != CL_SUCCESS) return {};
  return items;
}

template <class Function, class Object>
std::string text(const char* call, Function function, Object object, cl_uint what) {
  const InFlight in_flight(call);
  std::array<char, 1024> buffer{};
  if (function != nullptr) function(object, what, buffer.size() - 1, buffer.data(), nullptr);
  return buffer.data();
}

Library open_library(const std::string& name) {
  const InFlight in_flight(open_library_call);
  void* library = os::open_library(name);
  Library opened;
  if (library == nullptr) {
    opened.error = os::library_error(name);
  } else {
    opened = {.path = os::path_of_library(library),
              .is_driver = icd_entry_of(library) != nullptr,
              .is_layer = os::symbol_in(library, "clInitLayer") != nullptr ||
                          os::symbol_in(library, "clInitLayerWithProperties") != nullptr};
  }
  opened.runtime = os::path_of_library(os::loaded_library(runtime_name));
  return opened;
}

Offer list_offer(std::span<const std::string> libraries) {
  void* loader = os::open_library(loader_library, os::Symbols::global);
  if (loader == nullptr) throw std::runtime_error(os::library_error(loader_library));
  const auto platforms = list<cl_platform_id>("clGetPlatformIDs", FUNCTION_OF(loader, clGetPlatformIDs));

  Offer offer;
  for (auto* handle : platforms) {
    Platform& platform = offer.platforms.emplace_back();
    platform.name =
        text("clGetPlatformInfo", FUNCTION_OF(loader, clGetPlatformInfo), handle, CL_PLATFORM_NAME);
    for (auto* device : list<cl_device_id>("clGetDeviceIDs", FUNCTION_OF(loader, clGetDeviceIDs), handle,
                                           cl_device_type{CL_DEVICE_TYPE_ALL})) {
      platform.devices.push_back(
          text("clGetDeviceInfo", FUNCTION_OF(loader, clGetDeviceInfo), device, CL_DEVICE_NAME));
    }
  }
  for (const auto& name : libraries) {
    void* library = os::loaded_library(name);
    if (library == nullptr) continue;
    offer.loaded.push_back(name);
    const auto own = list<cl_platform_id>("clIcdGetPlatformIDsKHR", icd_entry_of(library));
    for (std::size_t i = 0; i < platforms.size(); ++i) {
      if (contains(own, platforms[i])) offer.platforms[i].libraries.push_back(name);
    }
  }
  return offer;
}

GpuList count_gpus() try { return {.ids = list_gpus()}; } catch (const std::runtime_error& error) {
  return {.error = error.what()};
}

Json run_query(const std::vector<std::string>& words) {
  if (words.at(0) == "late") {
    list_offer({});
    return encode(open_library(words.at(1)));
  }
  if (words.at(0) == "library") return encode(open_library(words.at(1)));
  if (words.at(0) == "offer") return encode(list_offer(std::span(words).subspan(1)));
  if (words.at(0) == "sample") return encode(sample_gpus({words.begin() + 1, words.end()}));
  return encode(count_gpus());
}

}  // namespace

Json answer(const std::vector<std::string>& words) {
  if (words.at(0) == "c++") {
    // A failure is ignored: a host without libstdc++ has no C++ programs either.
    os::open_library(runtime_name, os::Symbols::global);
    return run_query({words.begin() + 1, words.end()});
  }
  return run_query(words);
}

}  // namespace clrig::doctor
