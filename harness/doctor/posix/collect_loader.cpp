#include <fmt/format.h>

#include <algorithm>

#include "harness/doctor/collect.hpp"
#include "harness/drivers/libraries.hpp"
#include "harness/drivers/registry.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"

namespace clrig::doctor {
namespace {

constexpr const char* vendors_variable = "OCL_ICD_VENDORS";
constexpr const char* files_variable = "OCL_ICD_FILENAMES";
constexpr const char* path_variable = "OPENCL_VENDOR_PATH";
constexpr std::array driver_variables{vendors_variable, files_variable, path_variable};

// A vendors folder that names a dummy library. A loader that asks for the library has obeyed the variable.
class TestVendorsFolder {
 public:
  explicit TestVendorsFolder(CheckRunner& runner) : runner_(&runner), folder_(runner.new_folder()) {
    replace_file(folder_ / "test.icd", library() + '\n');
    replace_file(library(), "");
  }

  [[nodiscard]] std::string library() const { return folder_ / "libtest-driver.so"; }
  [[nodiscard]] std::string folder() const { return folder_.string() + '/'; }
  // Loaders differ in the forms of value that they take.
  [[nodiscard]] std::string in_form_of(const std::string& value) const {
    if (std::error_code ignored; fs::is_directory(value, ignored))
      return value.ends_with('/') ? folder() : folder_.string();
    return value.ends_with(".icd") ? folder() + "test.icd" : library();
  }

  [[nodiscard]] bool is_followed(const std::string& variable, const std::string& value) const {
    Environment environment = own_environment();
    for (const char* name : driver_variables) environment.erase(name);
    environment[variable] = value;
    const Requests requests = runner_->ask_loader(environment).answer.value_or(Requests{});
    return contains(requests.libraries, library());
  }

 private:
  CheckRunner* runner_;
  fs::path folder_;
};

std::optional<std::string> folder_problem(const std::string& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) return fmt::format("{}: {}", folder, error.message());
  if (icd_files_in(folder).empty()) return folder + " holds no .icd file";
  return std::nullopt;
}

void follow_file(const std::string& path, Variable& variable) {
  std::error_code error;
  if (const auto library = library_behind(path)) {
    variable.libraries.push_back(*library);
  } else if (!fs::exists(fs::status(path, error))) {
    variable.broken_parts.push_back(fmt::format("{}: {}", path, error.message()));
  }
}

void follow_files(Variable& variable) {
  for (const auto& name : split(variable.value, ':')) {
    if (std::error_code ignored; name.ends_with(".icd") || fs::is_directory(name, ignored)) {
      variable.broken_parts.push_back(name + " is not a library, and this variable lists libraries");
    } else if (!name.empty()) {
      follow_file(name, variable);
    }
  }
}

void follow_vendors(Variable& variable) {
  const std::string& value = variable.value;
  std::error_code ignored;
  if (variable.name == vendors_variable && !fs::is_directory(value, ignored)) {
    const fs::path inside = fs::path(environment_variable(path_variable).value_or(default_vendors)) / value;
    follow_file(fs::exists(inside, ignored) ? inside.string() : value, variable);
    return;
  }
  if (const auto problem = folder_problem(value)) variable.broken_parts.push_back(*problem);
  for (const auto& file : icd_files_in(value)) {
    if (const auto library = library_behind(file)) variable.libraries.push_back(*library);
  }
}

// Most loaders treat an empty variable as unset.
bool emptiness_matters(CheckRunner& runner, const std::string& name, const Requests& requests) {
  Environment environment = own_environment();
  environment.erase(name);
  return runner.ask_loader(environment).answer.value_or(requests).libraries.size() >
         requests.libraries.size();
}

// Absent if the variable is not set, or has no effect.
std::optional<Variable> collect_variable(CheckRunner& runner, const TestVendorsFolder& test_folder,
                                         const std::string& name, const Requests& requests) {
  const Environment environment = own_environment();
  const bool overridden = name == path_variable && environment_variable(vendors_variable);
  if (!environment.contains(name) || overridden) return std::nullopt;

  const bool has_loader = !requests.path.empty();
  Variable variable{name, environment.at(name)};
  if (variable.value.empty()) {
    if (!has_loader || !emptiness_matters(runner, name, requests)) return std::nullopt;
    variable.broken_parts.emplace_back("it is set but empty, and this loader then looks in no folder");
  } else if (name == files_variable) {
    follow_files(variable);
    variable.followed = !has_loader || test_folder.is_followed(name, test_folder.library());
  } else {
    follow_vendors(variable);
    variable.followed = !has_loader || test_folder.is_followed(name, test_folder.in_form_of(variable.value));
  }
  return variable;
}

void collect_variables(CheckRunner& runner, LoaderFacts& facts) {
  const TestVendorsFolder test_folder(runner);
  for (const std::string name : driver_variables) {
    if (auto variable = collect_variable(runner, test_folder, name, facts.requests))
      facts.variables.push_back(std::move(*variable));
    if (facts.requests.path.empty()) continue;
    const bool is_read =
        test_folder.is_followed(name, name == files_variable ? test_folder.library() : test_folder.folder());
    (is_read ? facts.reads : facts.ignores).push_back(name);
  }
}

void collect_absence(CheckRunner& runner, const std::string& library, Language language,
                     const Environment& environment, LoaderFacts& facts) {
  facts.absences[library] = {
      language, runner.open_library_late(library, environment, language).answer.value_or(Library{}),
      runner.open_library(library, own_environment()).answer.value_or(Library{})};
}

void collect_offer(CheckRunner& runner, const std::vector<DriverFacts>& drivers, LoaderFacts& facts) {
  Lines layers = split(environment_variable("OPENCL_LAYERS").value_or(""), ':');
  std::erase(layers, "");
  Lines libraries = facts.requests.libraries;
  libraries.insert(libraries.end(), layers.begin(), layers.end());
  Environment with_good_caches = runner.with_own_caches(own_environment());
  Environment environment = with_good_caches;
  for (const auto& driver : drivers) {
    if (!driver.is_system()) continue;
    libraries.push_back(driver.library);
    if (driver.cache && driver.cache->is_unwritable) environment[driver.cache->variable] = driver.cache->path;
  }
  for (const auto& variable : facts.variables)
    libraries.insert(libraries.end(), variable.libraries.begin(), variable.libraries.end());
  std::erase(libraries, "");
  std::ranges::sort(libraries);
  libraries.erase(std::ranges::unique(libraries).begin(), libraries.end());

  const auto [offer, failed] = runner.take_offer(libraries, environment);
  facts.offer = offer;
  facts.failure = failed;
  if (failed && environment != with_good_caches)
    facts.works_with_other_caches = !runner.take_offer({}, with_good_caches).failed;
  if (failed && !facts.works_with_other_caches && with_good_caches.erase("OPENCL_LAYERS") > 0)
    facts.works_without_layers = !runner.take_offer({}, with_good_caches).failed;
  if (!offer) return;
  for (const auto& name : layers) {
    facts.layers.push_back(
        {name, contains(offer->loaded, name), runner.open_library(name, own_environment()).answer});
  }
  if (failed) return;

  const auto [cpp_offer, cpp_failed] = runner.take_offer(libraries, environment, Language::cpp);
  facts.cpp_failure = cpp_failed;
  for (const auto& driver : drivers) {
    if (!driver.is_system() || driver.listing.devices.empty()) continue;
    if (!has_devices_of(*offer, driver.library)) {
      collect_absence(runner, driver.library, Language::c, environment, facts);
    } else if (cpp_offer && !has_devices_of(*cpp_offer, driver.library)) {
      collect_absence(runner, driver.library, Language::cpp, environment, facts);
    }
  }
}

LoaderFacts collect_loader(CheckRunner& runner, const std::vector<DriverFacts>& drivers) {
  const auto [requests, failed] = runner.ask_loader(own_environment());
  LoaderFacts facts{.requests = requests.value_or(Requests{}),
                    .vendors_problem = folder_problem(default_vendors),
                    .pocl_library = find_library("libpocl.so.2", own_environment()),
                    .failure = failed};
  for (const auto& file : icd_files_in(default_vendors)) {
    if (const auto library = library_behind(file)) facts.default_drivers[file] = *library;
  }
  collect_variables(runner, facts);
  if (!facts.requests.error) collect_offer(runner, drivers, facts);
  return facts;
}

// Containers are often given these libraries without their .icd files.
constexpr std::array gpu_libraries{"libnvidia-opencl.so.1", "libamdocl64.so", "intel-opencl/libigdrcl.so"};

// An added driver hides a system driver of the same name from clrig, but not from other programs.
void collect_shadowed(CheckRunner& runner, HostFacts& facts) {
  const fs::path vendors =
      environment_variable("OCL_ICD_VENDORS")
          .value_or(environment_variable("OPENCL_VENDOR_PATH").value_or(default_vendors));
  for (const auto& added : read_registry()) {
    const Driver system{added.name + ".icd", Origin::system, vendors / (added.name + ".icd")};
    if (std::error_code ignored; !fs::exists(fs::symlink_status(system.path, ignored))) continue;
    facts.drivers.emplace_back(collect_driver(runner, system)).is_known = false;
  }
}

// A library that discovery does not know counts only if it has devices.
void collect_unregistered(CheckRunner& runner, const std::string& name, HostFacts& facts) {
  const auto library = library_behind(name);
  const auto is_it = [&](const DriverFacts& one) { return one.is_system() && one.library == library; };
  if (!library || std::ranges::any_of(facts.drivers, is_it)) return;
  // The path is the link's rather than its target's, so that it survives an upgrade.
  const fs::path path = find_library(name, facts.environment).value_or(*library);
  auto found = collect_driver(runner, {path.filename(), Origin::system, path});
  found.is_known = false;
  if (found.has_devices()) facts.drivers.push_back(std::move(found));
}

}  // namespace

void collect_host_drivers(CheckRunner& runner, HostFacts& facts) {
  if (facts.about_all) {
    collect_shadowed(runner, facts);
    for (const char* name : gpu_libraries) collect_unregistered(runner, name, facts);
  }
  facts.loader = collect_loader(runner, facts.drivers);
  // A loader may have a vendors folder of its own, as conda's has.
  for (const auto& name : facts.loader.requests.libraries) {
    if (facts.about_all && !facts.loader.platforms_of(name).empty())
      collect_unregistered(runner, name, facts);
  }
}

}  // namespace clrig::doctor
