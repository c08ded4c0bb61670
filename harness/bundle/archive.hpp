// Packs and reads .tar.gz files in memory. Nothing is extracted, so no name in one becomes a path
// on this host.
#pragma once

#include <map>
#include <string>

#include "harness/os/system.hpp"

namespace clrig::bundle {

// Whether unpack() would take them.
bool fits_in_archive(const std::map<std::string, std::string>& files);

// The tar headers name no owner.
std::string pack(const std::map<std::string, std::string>& files);

// Throws UsageError if the archive is damaged or too large, or holds anything but plain files and folders
// within its own tree.
std::map<std::string, std::string> unpack(const fs::path& path);

}  // namespace clrig::bundle
