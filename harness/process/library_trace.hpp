// Finds out which shared libraries a process loaded.
#pragma once

#include <string>
#include <vector>

#include "harness/os/environment.hpp"

namespace clrig {

// Reads the dynamic linker's LD_DEBUG log. Unlike a process's mappings, that has the plug-ins that were
// closed again, and whatever was loaded just before a crash.
class LibraryTrace {
 public:
  // Processes started with `environment` will write to files that begin with `stem`.
  LibraryTrace(fs::path stem, Environment& environment);

  // In the order of their initialisation, with links resolved. One may be there several times.
  [[nodiscard]] std::vector<std::string> libraries_of(int pid) const;

 private:
  fs::path stem_;
};

}  // namespace clrig
