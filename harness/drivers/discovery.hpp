// Lists the drivers that clrig can use: those in the registry and those installed on the system.
#pragma once

#include <vector>

#include "harness/model/driver.hpp"
#include "harness/os/conventions.hpp"

namespace clrig {

// The added drivers, and then the system's: those that an OpenCL program started here would get, and
// NVIDIA's even where its .icd file is missing. An added driver hides a system driver of the same name.
std::vector<Driver> known_drivers();

// What a user who has no driver can do.
inline constexpr const char* first_driver_advice =
    this_system == System::windows ? "Intel's CPU runtime for OpenCL runs on the processor"
                                   : R"("clrig drivers install pocl" gives one that runs on the processor)";

// Throws UsageError, which begins with `place`.
// "pocl+NAME=VALUE" is the driver pocl with that variable added.
Driver driver_named(const std::vector<Driver>& known, const std::string& name, const std::string& place);
// The names of a driver with each combination of values from sweeps of the form NAME=V1,V2. Throws
// UsageError.
std::vector<std::string> with_variables(const std::string& driver, const std::vector<std::string>& sweeps);

// Whether it is a system driver that the loader finds only because of some variable in clrig's environment.
// Linux only.
bool is_offered_by_variables(const Driver& driver);

}  // namespace clrig
