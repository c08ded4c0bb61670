#include "harness/os/library.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/os/environment.hpp"
#include "harness/os/win32/handles.hpp"
#include "harness/os/win32/pe_file.hpp"
#include "harness/util/text.hpp"

namespace clrig::os {

using namespace win32;

namespace {

thread_local DWORD last_error = 0;

// API sets are names that Windows resolves without a file.
bool is_api_set(const std::string& name) {
  return folded(name).starts_with("api-ms-") || folded(name).starts_with("ext-ms-");
}

std::optional<fs::path> find_import(const std::string& name, const fs::path& beside,
                                    const Environment& environment) {
  return is_native_library(beside / name) ? beside / name : find_library(name, environment);
}

std::optional<std::string> missing_import_of(const fs::path& library, const fs::path& beside,
                                             std::set<std::string>& seen) {
  for (const std::string& name : read_pe_file(library).value_or(PeFile{}).imports) {
    if (is_api_set(name) || !seen.insert(folded(name)).second || loaded_library(name) != nullptr) continue;
    const auto found = find_import(name, beside, own_environment());
    if (!found)
      return fmt::format("{} needs {}, and no 64-bit DLL of that name is beside the driver or on PATH",
                         library.string(), name);
    if (auto missing = missing_import_of(*found, beside, seen)) return missing;
  }
  return std::nullopt;
}

}  // namespace

void* open_library(const std::string& name, Symbols /*symbols*/) {
  // Given a whole path, this looks beside the DLL for those that it needs.
  fs::path path = name;
  void* library = ::LoadLibraryExW(path.make_preferred().c_str(), nullptr,
                                   path.is_absolute() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0);
  last_error = ::GetLastError();
  return library;
}

// Windows gives the same error whether the DLL is missing or one that it needs, and names neither.
std::string library_error(const std::string& name) {
  const fs::path path =
      fs::path(name).has_parent_path() ? name : find_library(name, own_environment()).value_or(name);
  if (std::error_code ignored; !fs::exists(path, ignored)) return name + " does not exist";
  const auto file = read_pe_file(path);
  if (!file) return name + " is not a DLL";
  if (file->machine == IMAGE_FILE_MACHINE_I386)
    return name + " is a 32-bit DLL, which a 64-bit program cannot load";
  if (!file->is_native()) return name + " is a DLL for another kind of processor";
  std::set<std::string> seen;
  if (const auto missing = missing_import_of(path, path.parent_path(), seen)) return *missing;
  return fmt::format("{}: {} (error {})", name, error_text(last_error), last_error);
}

Words missing_delayed_imports(const fs::path& library, const Environment& environment) {
  return filtered(read_pe_file(library).value_or(PeFile{}).delayed_imports, [&](const std::string& name) {
    return !is_api_set(name) && !find_import(name, library.parent_path(), environment);
  });
}

void* loaded_library(const std::string& name) {
  return ::GetModuleHandleW(fs::path(name).make_preferred().c_str());
}

void* symbol_in(void* library, const char* name) {
  return library != nullptr ? reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(library), name))
                            : nullptr;
}

std::string library_holding(const void* address) {
  HMODULE module = nullptr;
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       static_cast<const wchar_t*>(address), &module);
  return address != nullptr && module != nullptr ? path_of_library(module) : unknown_library;
}

std::string path_of_library(void* library) {
  return library != nullptr ? path_of_module(static_cast<HMODULE>(library)).string() : "";
}

std::string build_id_of(void* library) {
  const auto* image = static_cast<const char*>(library);
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      image + static_cast<const IMAGE_DOS_HEADER*>(library)->e_lfanew);
  return fmt::format("{:08x}{:x}", headers->FileHeader.TimeDateStamp, headers->OptionalHeader.SizeOfImage);
}

}  // namespace clrig::os
