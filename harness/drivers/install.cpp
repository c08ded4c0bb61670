#include "harness/drivers/install.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "harness/drivers/libraries.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/process/crew.hpp"
#include "harness/support/errors.hpp"
#include "harness/support/files.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

fs::path prefix_for(const std::string& name) {
  return user_folder("XDG_DATA_HOME", ".local/share") / "drivers" / name;
}

// From pocl 4 on, conda-forge's "pocl" also brings the CUDA and remote back ends, which are large.
std::string package_for(const std::string& spec) {
  const bool split_package = spec.starts_with("pocl=") && std::strtol(&spec[5], nullptr, 10) >= 4;
  return spec == "pocl" || split_package ? "pocl-cpu" + spec.substr(4) : spec;
}

fs::path find_installer() {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (const auto found = find_programs(name); !found.empty()) return found[0];
  }
  // Often they are shell functions, and only these variables tell where the program is.
  for (const char* variable : {"MAMBA_EXE", "CONDA_EXE"}) {
    if (const auto path = environment_variable(variable)) return *path;
  }
  throw std::runtime_error(
      "installing a driver needs micromamba, mamba or conda, and none is on PATH. micromamba is one file and "
      "needs no root: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html");
}

}  // namespace

Driver driver_for_spec(const std::string& spec) {
  const auto parts = split(spec, '=');
  if (parts.size() > 2 || parts.back().empty()) {
    throw UsageError(
        fmt::format(R"(drivers install: "{}" is not PACKAGE or PACKAGE=VERSION, such as pocl=6.0)", spec));
  }
  Driver driver{.name = parts.size() == 2 ? parts[0] + '-' + parts[1] : spec, .origin = Origin::installed};
  driver.path = prefix_for(driver.name);
  check_driver(driver, "drivers install");
  return driver;
}

void install_prefix(const std::string& spec, const Driver& driver) {
  const fs::path installer = find_installer();
  // What an interrupted attempt left. A prefix cannot be made elsewhere and moved: its path is built in.
  remove_prefix(driver);
  fs::create_directories(fs::path(driver.path).parent_path());
  try {
    const auto result = run_tool({installer, "create", "--yes", "--quiet", "--prefix", driver.path,
                                  "--override-channels", "--channel", "conda-forge", package_for(spec)});
    if (result.problem) {
      throw std::runtime_error(fmt::format("cannot install {}: {} {}:\n{}", spec,
                                           installer.filename().string(), *result.problem,
                                           trim(result.output)));
    }
    library_of(driver);
  } catch (...) {
    remove_prefix(driver);
    throw;
  }
}

void remove_prefix(const Driver& driver) {
  if (driver.origin == Origin::installed && driver.path == prefix_for(driver.name))
    fs::remove_all(driver.path);
}

}  // namespace clrig
