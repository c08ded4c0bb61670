#include "benchmarks/layers/device_filter.hpp"

#include <algorithm>

#include "benchmarks/layers/queries.hpp"
#include "benchmarks/worker/device_ids.hpp"
#include "benchmarks/worker/icd_entry.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

cl_icd_dispatch unfiltered;

struct Shown {
  cl_platform_id platform;
  cl_device_id device;
  cl_device_type type;
};

// The platforms that the loader offers and that belong to the pinned library.
std::vector<cl_platform_id> pinned_platforms() {
  void* library = os::loaded_library(environment_variable(user_program_driver_variable).value_or(""));
  const auto list = library != nullptr ? icd_entry_of(library) : nullptr;
  const auto offered = list_of<cl_platform_id>(below().clGetPlatformIDs);
  auto own = list != nullptr ? list_of<cl_platform_id>(list) : std::vector<cl_platform_id>{};
  std::erase_if(own, [&](cl_platform_id platform) { return !contains(offered, platform); });
  if (own.empty() && !offered.empty()) progress_page().user_program.execution.other_driver = true;
  return own;
}

std::vector<Shown> find_shown() {
  std::map<std::string, Shown> offered;
  DeviceNamer namer;
  for (auto* platform : pinned_platforms()) {
    for (auto* device : devices_of(platform)) {
      const auto ask = [&](cl_device_info name, auto& value) {
        return below().clGetDeviceInfo(device, name, sizeof value, &value, nullptr) == CL_SUCCESS;
      };
      cl_device_type type = 0;
      ask(CL_DEVICE_TYPE, type);
      offered[namer.next(type, ask)] = {platform, device, type};
    }
  }
  std::vector<Shown> assigned;
  for (const auto& id : split(environment_variable(user_program_devices_variable).value_or(""), ' ')) {
    if (offered.contains(id)) {
      assigned.push_back(offered.at(id));
    } else if (!offered.empty()) {
      progress_page().user_program.execution.other_device = true;
    }
  }
  return assigned;
}

// The assigned devices, with the program's own first. Never freed: calls may arrive while the process exits.
const std::vector<Shown>& shown() {
  static const auto* const all = new std::vector<Shown>(find_shown());
  return *all;
}

// A null platform is the default one.
std::vector<cl_device_id> shown_among(cl_platform_id platform, cl_device_type type) {
  std::vector<cl_device_id> devices;
  for (const Shown& one : shown()) {
    if (platform != nullptr && one.platform != platform) continue;
    const bool by_default = (type & CL_DEVICE_TYPE_DEFAULT) != 0 && devices.empty();
    if (by_default || (one.type & type & ~cl_device_type{CL_DEVICE_TYPE_DEFAULT}) != 0)
      devices.push_back(one.device);
  }
  return devices;
}

template <class Item>
cl_int answer_list(const std::vector<Item>& items, cl_uint room, Item* place, cl_uint* count, cl_int none) {
  if (count != nullptr) *count = static_cast<cl_uint>(items.size());
  if (place != nullptr) std::copy_n(items.begin(), std::min<std::size_t>(room, items.size()), place);
  return items.empty() ? none : CL_SUCCESS;
}

// These hooks call the driver first, so that its errors and planted faults reach the program. The driver
// writes to a variable of the layer's, which keeps hidden devices out of the program's array.
cl_int get_platforms(cl_uint room, cl_platform_id* place, cl_uint* count) {
  cl_platform_id first = nullptr;
  const cl_int code =
      unfiltered.clGetPlatformIDs(std::min(room, 1U), place != nullptr ? &first : nullptr, count);
  if (code != CL_SUCCESS) return code;
  auto platforms = pinned_platforms();
  // A single platform is shown without listing its devices, which would start the driver before the program
  // does.
  std::erase_if(platforms, [several = platforms.size() > 1](cl_platform_id platform) {
    return several && shown_among(platform, CL_DEVICE_TYPE_ALL).empty();
  });
  return answer_list(platforms, room, place, count, CL_PLATFORM_NOT_FOUND_KHR);
}

cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* place,
                   cl_uint* count) {
  cl_device_id first = nullptr;
  const cl_int code = unfiltered.clGetDeviceIDs(platform, type, std::min(room, 1U),
                                                place != nullptr ? &first : nullptr, count);
  if (code != CL_SUCCESS) return code;
  return answer_list(shown_among(platform, type), room, place, count, CL_DEVICE_NOT_FOUND);
}

cl_context create_on_assigned_devices(const cl_context_properties* properties, cl_device_type type,
                                      void (*notify)(const char*, const void*, size_t, void*), void* data,
                                      cl_int* error) {
  const auto devices = shown_among(platform_in(properties), type);
  if (devices.empty()) return refuse(CL_DEVICE_NOT_FOUND, error);
  const auto all = siblings_of(devices[0]);
  if (all == devices) return unfiltered.clCreateContextFromType(properties, type, notify, data, error);
  return unfiltered.clCreateContext(properties, static_cast<cl_uint>(devices.size()), devices.data(), notify,
                                    data, error);
}

}  // namespace

void filter_devices(cl_icd_dispatch& table) {
  unfiltered = table;
  table.clGetPlatformIDs = get_platforms;
  table.clGetDeviceIDs = get_devices;
  table.clCreateContextFromType = create_on_assigned_devices;
}

bool is_shown(cl_device_id device) {
  return contains(shown(), device, &Shown::device);
}

}  // namespace clrig::layer
