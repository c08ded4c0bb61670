// Adds, installs and removes drivers. All of these throw UsageError for what the user must change.
#pragma once

#include <functional>

#include "harness/model/driver.hpp"

namespace clrig {

// These two succeed if the same driver is registered already, so that set-up scripts can run twice.
void add_driver(const Driver& driver);
// `on_install` is given a sentence before anything is downloaded.
Driver install_driver(const std::string& spec, const std::function<void(const std::string&)>& on_install);

// Also deletes the driver's files, if clrig installed them.
Driver remove_driver(const std::string& name);

}  // namespace clrig
