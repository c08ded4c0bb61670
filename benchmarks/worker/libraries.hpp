// Identifies the shared libraries that are loaded in this process.
#pragma once

#include <string>

namespace clrig {

// The file that holds a function, with links resolved.
std::string library_holding(const void* address);

// The GNU build-id, in hexadecimal, of a library opened by dlopen. Empty if it has none.
std::string build_id_of(void* library);

}  // namespace clrig
