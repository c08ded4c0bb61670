// The environment variables that change how OpenCL drivers behave, and what a run records of them.
#pragma once

#include "harness/model/driver.hpp"

namespace clrig {

// The file's name, or for a DLL one that begins as the same driver's does on Linux.
std::string name_on_linux(const fs::path& library);

// Whether the ICD loader or any driver reads the variable.
bool affects_drivers(const std::string& variable);
// Whether the driver with that library reads the variable. `environment` is the one that the driver gets.
bool affects_driver(const fs::path& library, const std::string& variable, const Environment& environment);
// Whether drivers read the variable, and programs do not also use its prefix for settings of their own.
bool belongs_to_drivers_only(const std::string& variable);

// A host's variables as a run records them. One whose whole value is a secret is a credential and no setting,
// so it is left out; in the others, secrets are masked.
Environment recorded_settings(const Environment& variables);
// A driver's own variables, masked, and those of clrig's environment that it reads only because of them.
Environment recorded_variables(const Driver& driver);
// Removes the variables that hold a secret, for a job that will be given the stored values.
Environment without_secrets(Environment variables);

}  // namespace clrig
