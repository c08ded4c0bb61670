// Loads shared libraries into this process, and never unloads them.
#pragma once

#include <cstdint>
#include <string>

#include "harness/util/aliases.hpp"

namespace clrig::os {

enum class Symbols : std::uint8_t { local, global };

// Loads a library as an ICD loader does. Null on failure.
void* open_library(const std::string& name, Symbols symbols = Symbols::local);
// Why the last open_library(), of that name, failed.
std::string library_error(const std::string& name);
// The DLLs that one loads on demand, and would not find. It may not need them. Windows only.
Words missing_delayed_imports(const fs::path& library, const Environment& environment);
// Null unless it is loaded already.
void* loaded_library(const std::string& name);
// Null if the library is, or lacks the symbol.
void* symbol_in(void* library, const char* name);

inline constexpr const char* unknown_library = "an unknown library";
// Real paths. The second is empty for null.
std::string library_holding(const void* address);
std::string path_of_library(void* library);
// The GNU build-id, or on Windows the time stamp and size by which symbol servers know a DLL. Empty if it has
// none.
std::string build_id_of(void* library);

}  // namespace clrig::os
