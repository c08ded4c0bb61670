// The names and separators that differ between Linux and Windows.
#pragma once

#include <cstdint>

namespace clrig {

enum class System : std::uint8_t { linux_kernel, windows };

#ifdef _WIN32
inline constexpr System this_system = System::windows;
// Between the items of PATH and of variables like it.
inline constexpr char list_separator = ';';
inline constexpr const char* library_path_variable = "PATH";
inline constexpr const char* temporary_variable = "TEMP";
inline constexpr const char* null_device = "NUL";
inline constexpr const char* program_suffix = ".exe";
inline constexpr const char* layer_library = "clrig-layer.dll";
inline constexpr const char* loader_library = "OpenCL.dll";
inline constexpr const char* nvml_library = "nvml.dll";
inline constexpr const char* open_library_call = "LoadLibrary";
#else
inline constexpr System this_system = System::linux_kernel;
inline constexpr char list_separator = ':';
inline constexpr const char* library_path_variable = "LD_LIBRARY_PATH";
inline constexpr const char* temporary_variable = "TMPDIR";
inline constexpr const char* null_device = "/dev/null";
inline constexpr const char* program_suffix = "";
inline constexpr const char* layer_library = "libclrig-layer.so";
inline constexpr const char* loader_library = "libOpenCL.so.1";
inline constexpr const char* nvml_library = "libnvidia-ml.so.1";
inline constexpr const char* open_library_call = "dlopen";
#endif

}  // namespace clrig
