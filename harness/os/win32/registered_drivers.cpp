#include "harness/os/registered_drivers.hpp"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <map>

#include "harness/os/win32/handles.hpp"

// After windows.h.
#include <cfgmgr32.h>
#include <setupapi.h>

namespace clrig::os {

using namespace win32;

namespace {

constexpr GUID display_class{0x4d36e968, 0xe325, 0x11ce, {0xbf, 0xc1, 0x08, 0x00, 0x2b, 0xe1, 0x03, 0x18}};
constexpr GUID software_component_class{
    0x5c4c3332, 0x344d, 0x483c, {0x87, 0x39, 0x25, 0x9e, 0x93, 0x4c, 0x9c, 0xc8}};

using Key = std::unique_ptr<std::remove_pointer_t<HKEY>, decltype(&::RegCloseKey)>;
// As long as the loader's.
using PathBuffer = std::array<wchar_t, 1024>;

void add_vendors(bool is_for_32_bit, std::vector<RegisteredDriver>& drivers) {
  HKEY opened = nullptr;
  if (::RegOpenKeyExW(HKEY_LOCAL_MACHINE, LR"(SOFTWARE\Khronos\OpenCL\Vendors)", 0,
                      KEY_READ | (is_for_32_bit ? KEY_WOW64_32KEY : 0), &opened) != ERROR_SUCCESS)
    return;
  const Key key(opened, &::RegCloseKey);
  std::optional<std::string> blocker;
  for (DWORD index = 0;; ++index) {
    PathBuffer name{};
    auto length = static_cast<DWORD>(name.size());
    DWORD type = 0;
    DWORD size = 0;
    if (::RegEnumValueW(opened, index, name.data(), &length, nullptr, &type, nullptr, &size) != ERROR_SUCCESS)
      return;
    RegisteredDriver& driver = drivers.emplace_back(
        RegisteredDriver{narrow(name.data()),
                         is_for_32_bit ? R"(HKLM\SOFTWARE\WOW6432Node\Khronos\OpenCL\Vendors)" : vendors_key,
                         blocker, is_for_32_bit});
    DWORD value = 0;
    // The loader reads each value into a DWORD, and takes one that does not fit for the end of the key.
    if (size > sizeof value && !blocker)
      blocker =
          fmt::format("the loader stops reading the key at \"{}\", which is not a DWORD", driver.library);
    size = sizeof value;
    if (type != REG_DWORD) {
      driver.disabled = "its value is not a DWORD";
    } else if (::RegGetValueW(opened, nullptr, name.data(), RRF_RT_REG_DWORD, nullptr, &value, &size) ==
                   ERROR_SUCCESS &&
               value != 0) {
      driver.disabled = fmt::format("its value is {}, and only 0 enables a driver", value);
    }
  }
}

void for_each_device(const GUID& kind, const std::function<void(HDEVINFO, SP_DEVINFO_DATA&)>& visit) {
  const std::unique_ptr<void, decltype(&::SetupDiDestroyDeviceInfoList)> set(
      ::SetupDiGetClassDevsW(&kind, nullptr, nullptr, DIGCF_PRESENT), &::SetupDiDestroyDeviceInfoList);
  SP_DEVINFO_DATA device{sizeof(SP_DEVINFO_DATA)};
  for (DWORD index = 0; ::SetupDiEnumDeviceInfo(set.get(), index, &device) != 0; ++index)
    visit(set.get(), device);
}

std::string description_of(HDEVINFO set, SP_DEVINFO_DATA& device) {
  PathBuffer text{};
  ::SetupDiGetDeviceRegistryPropertyW(set, &device, SPDRP_DEVICEDESC, nullptr,
                                      reinterpret_cast<BYTE*>(text.data()), sizeof text - sizeof(wchar_t),
                                      nullptr);
  return narrow(text.data());
}

// Returns whether the device's key names a driver.
bool add_device_driver(HDEVINFO set, SP_DEVINFO_DATA& device, const std::string& place,
                       std::vector<RegisteredDriver>& drivers) {
  HKEY opened = ::SetupDiOpenDevRegKey(set, &device, DICS_FLAG_GLOBAL, 0, DIREG_DRV, KEY_QUERY_VALUE);
  if (opened == INVALID_HANDLE_VALUE) return false;
  const Key key(opened, &::RegCloseKey);
  // Of several strings, the loader takes the first.
  PathBuffer path{};
  DWORD size = sizeof path;
  if (::RegGetValueW(opened, nullptr, L"OpenCLDriverName", RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ, nullptr,
                     path.data(), &size) != ERROR_SUCCESS)
    return false;
  ULONG status = 0;
  ULONG problem = 0;
  ::CM_Get_DevNode_Status(&status, &problem, device.DevInst, 0);
  const bool awaits_restart =
      (status & DN_NEED_RESTART) != 0 || ((status & DN_HAS_PROBLEM) != 0 && problem == CM_PROB_NEED_RESTART);
  drivers.push_back({narrow(path.data()), place});
  if (awaits_restart) drivers.back().disabled = "the adapter is waiting for Windows to be restarted";
  return true;
}

}  // namespace

std::vector<RegisteredDriver> registered_drivers() {
  std::vector<RegisteredDriver> drivers;
  // By device instance, the adapters that name no driver themselves. One of their components may.
  std::map<DEVINST, std::string> adapters;
  for_each_device(display_class, [&](HDEVINFO set, SP_DEVINFO_DATA& device) {
    const std::string place = "the display adapter " + description_of(set, device);
    if (!add_device_driver(set, device, place, drivers)) adapters[device.DevInst] = place;
  });
  for_each_device(software_component_class, [&](HDEVINFO set, SP_DEVINFO_DATA& device) {
    DEVINST parent = 0;
    if (::CM_Get_Parent(&parent, device.DevInst, 0) == CR_SUCCESS && adapters.contains(parent) &&
        add_device_driver(set, device, adapters[parent], drivers))
      adapters.erase(parent);
  });
  add_vendors(false, drivers);
  add_vendors(true, drivers);
  return drivers;
}

}  // namespace clrig::os
