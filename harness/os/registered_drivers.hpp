// Reads the OpenCL drivers in Windows' registry, from where Khronos's ICD loader looks. Windows only.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace clrig::os {

inline constexpr const char* vendors_key = R"(HKLM\SOFTWARE\Khronos\OpenCL\Vendors)";

struct RegisteredDriver {
  // A DLL's path, or only its name.
  std::string library;
  // The registry key, or the display adapter.
  std::string place;
  // Why the loader passes over it: "its value is 1, and only 0 enables a driver".
  std::optional<std::string> disabled;
  // Whether only 32-bit programs get it.
  bool is_for_32_bit = false;
};

// Those of display adapters come first.
std::vector<RegisteredDriver> registered_drivers();

}  // namespace clrig::os
