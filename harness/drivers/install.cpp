#include "harness/drivers/install.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "harness/drivers/discovery.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/os/lock_file.hpp"
#include "harness/process/process_set.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"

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
  // These installers are often shell functions, and then only these variables tell where the program is.
  for (const char* variable : {"MAMBA_EXE", "CONDA_EXE"}) {
    if (const auto path = environment_variable(variable)) return *path;
  }
  throw std::runtime_error(
      "installing a driver needs micromamba, mamba or conda, and none is on PATH. micromamba is one file and "
      "needs no root: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html");
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const auto begins_with = [](const fs::path& one, const fs::path& start) {
    return (one.string() + '/').starts_with(start.string() + '/');
  };
  std::error_code ignored;
  return begins_with(path.lexically_normal(), folder.lexically_normal()) ||
         begins_with(fs::weakly_canonical(path, ignored), fs::weakly_canonical(folder));
}

// Whether the driver depends on the folder: by its path, by its library, or by a variable such as
// LD_LIBRARY_PATH.
bool uses_folder(const Driver& driver, const fs::path& folder) {
  const auto is_in_folder = [&](const std::string& path) {
    return path.starts_with('/') && is_inside(path, folder);
  };
  const auto names_it = [&](const auto& variable) {
    return std::ranges::any_of(split(variable.second, list_separator), is_in_folder);
  };
  if (is_in_folder(driver.path) || std::ranges::any_of(driver.env, names_it)) return true;
  try {
    return is_in_folder(library_of(driver).string());
  } catch (const UsageError&) {
    return false;
  }
}

void run_installer(const fs::path& installer, const std::string& spec, const Driver& driver) {
  const auto result = run_tool({installer.string(), "create", "--yes", "--quiet", "--prefix", driver.path,
                                "--override-channels", "--channel", "conda-forge", package_for(spec)});
  if (result.problem) {
    throw std::runtime_error(fmt::format("cannot install {}: {} {}:\n{}", spec, installer.filename().string(),
                                         *result.problem, trim(result.output)));
  }
  library_of(driver);
}

}  // namespace

Driver driver_for_spec(const std::string& spec) {
  const auto parts = split(spec, '=');
  if (parts.size() > 2 || parts.back().empty())
    throw UsageError(R"(drivers install: "{}" is not PACKAGE or PACKAGE=VERSION, such as pocl=6.0)", spec);
  Driver driver{.name = parts.size() == 2 ? parts[0] + '-' + parts[1] : spec, .origin = Origin::installed};
  driver.path = prefix_for(driver.name).string();
  check_driver(driver, "drivers install");
  return driver;
}

Descriptor lock_prefixes() {
  const fs::path folder = prefix_for("");
  fs::create_directories(folder);
  Descriptor lock;
  // Any other error is a file system that cannot lock.
  while (!(lock = try_lock_folder(folder)) && errno == EWOULDBLOCK) sleep_for(std::chrono::milliseconds(100));
  return lock;
}

void require_unused_prefix(const Driver& driver) {
  if (driver.origin != Origin::installed || !fs::exists(driver.path)) return;
  for (const Driver& other : known_drivers()) {
    if (other.name == driver.name || !uses_folder(other, driver.path)) continue;
    throw UsageError(R"(driver "{}" uses the files of "{}"; remove the former first)", other.name,
                     driver.name);
  }
}

void install_prefix(const std::string& spec, const Driver& driver) {
  require_unused_prefix(driver);
  const fs::path installer = find_installer();
  // A prefix cannot be made elsewhere and moved, since its path is built in. So an existing prefix, which
  // another registry may name, is moved aside until the new one works.
  const fs::path earlier = prefix_for('.' + driver.name + ".earlier");
  const auto undo = [&] {
    remove_prefix(driver);
    if (fs::exists(fs::symlink_status(earlier))) fs::rename(earlier, driver.path);
  };
  // An earlier installation was killed before it could clean up.
  if (fs::exists(fs::symlink_status(earlier))) undo();
  if (fs::exists(fs::symlink_status(driver.path))) fs::rename(driver.path, earlier);
  try {
    run_installer(installer, spec, driver);
  } catch (...) {
    undo();
    throw;
  }
  // Renamed first, so that a half-deleted one is never put back.
  const fs::path replaced = prefix_for('.' + driver.name + ".replaced");
  fs::remove_all(replaced);
  if (fs::exists(fs::symlink_status(earlier))) fs::rename(earlier, replaced);
  fs::remove_all(replaced);
}

void remove_prefix(const Driver& driver) {
  if (driver.origin == Origin::installed && driver.path == prefix_for(driver.name))
    fs::remove_all(driver.path);
}

}  // namespace clrig
