#include "harness/os/environment.hpp"

#include <unistd.h>

namespace clrig {

Environment own_environment() {
  std::vector<std::string> entries;
  // clearenv() leaves a null pointer.
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    entries.emplace_back(*entry);
  return from_entries(entries);
}

}  // namespace clrig
