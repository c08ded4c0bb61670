// Reads a DLL's headers from its file, without loading it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/util/aliases.hpp"

namespace clrig::win32 {

struct PeFile {
  // IMAGE_FILE_MACHINE_AMD64, for one.
  unsigned machine = 0;
  // The DLLs that must load with it. Read only from a 64-bit file.
  std::vector<std::string> imports;
  // Those that it loads when it first calls them.
  std::vector<std::string> delayed_imports;

  [[nodiscard]] bool is_native() const;
};

// Absent unless it is a DLL or a program.
std::optional<PeFile> read_pe_file(const fs::path& path);

}  // namespace clrig::win32
