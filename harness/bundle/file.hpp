// A bundle on the disk.
#pragma once

#include "harness/bundle/bundle.hpp"
#include "harness/bundle/redact.hpp"

namespace clrig::bundle {

// Throws UsageError unless a new file can be made there.
void check_free(const fs::path& path);

// Nothing gets into the file that has not been through the redactor. Returns the bundle as it was written.
Bundle write_bundle(const fs::path& path, BundleContents contents, Private known);

struct OpenedBundle {
  Bundle bundle;
  std::vector<std::string> files;
};

// Throws UsageError. It has the form of a bundle, but what it asks for is still to be checked.
OpenedBundle read_bundle(const fs::path& path);

}  // namespace clrig::bundle
