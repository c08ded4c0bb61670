// Files in a .tar.gz. Nothing is ever extracted, so no name in an archive becomes a path on this host.
#pragma once

#include <map>
#include <string>

#include "harness/os/posix.hpp"

namespace clrig::bundle {

// The headers name no owner.
std::string pack(const std::map<std::string, std::string>& files);

// Throws UsageError for one that is damaged or too large, or holds anything but files in folders beneath it.
std::map<std::string, std::string> unpack(const fs::path& path);

}  // namespace clrig::bundle
