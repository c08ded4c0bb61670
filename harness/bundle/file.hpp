// Writes and reads a bundle's .tar.gz file.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/bundle/redact.hpp"

namespace clrig::bundle {

// Throws UsageError unless a new file can be made there.
void check_free(const fs::path& path);

// Redacts all of the contents and writes them. Returns the bundle as it was written.
Bundle write_bundle(const fs::path& path, BundleContents contents, Private known);

struct OpenedBundle {
  Bundle bundle;
  std::vector<std::string> files;
};

// Throws UsageError. Only the format is checked here; see trust.hpp for what the bundle asks to run.
OpenedBundle read_bundle(const fs::path& path);

}  // namespace clrig::bundle
