// Drivers that work by themselves, and that an ordinary program does not get.
#include <fmt/format.h>

#include <algorithm>

#include "harness/doctor/diagnose.hpp"
#include "harness/protocol/words.hpp"

namespace clrig::doctor {
namespace {

std::string instead(const Offer& offer) {
  return "programs get " + (offer.platforms.empty() ? "no platform" : "only " + join(platforms_in(offer)));
}

bool is_told_of(const LoaderFacts& loader, const std::string& library) {
  return std::ranges::any_of(
      loader.variables, [&](const Variable& one) { return std::ranges::count(one.libraries, library) > 0; });
}

// Its .icd file is there and has been reported as broken, if the name is anything to go by.
bool has_broken_icd(const Facts& facts, const DriverFacts& driver) {
  constexpr std::array vendors{"pocl", "nvidia", "amd", "intel"};
  const auto family = static_cast<std::size_t>(driver.family());
  return family < vendors.size() &&
         std::ranges::any_of(
             facts.drivers,
             [&](const DriverFacts& other) {
               const std::string names = fs::path(other.driver.path).filename().string() + other.icd_line;
               return other.is_system() && (other.file_problem || (other.opened && other.opened->error)) &&
                      names.find(vendors.at(family)) != std::string::npos;
             });
}

std::optional<std::string> default_icd_of(const LoaderFacts& loader, const std::string& library) {
  for (const auto& [file, named] : loader.default_drivers) {
    if (named == library) return file;
  }
  return std::nullopt;
}

// The variable that the loader reads in place of the default folder.
const Variable* replacement_in(const LoaderFacts& loader) {
  const auto found = std::ranges::find_if(
      loader.variables, [](const Variable& one) { return one.followed && one.name != "OCL_ICD_FILENAMES"; });
  return found != loader.variables.end() ? &*found : nullptr;
}

Finding unregistered(const LoaderFacts& loader, const DriverFacts& driver, const Offer& offer) {
  const std::string& name = driver.driver.name;
  const std::string file = fs::path(driver.driver.path).filename();
  const Variable* replacement = replacement_in(loader);
  const std::string place =
      replacement != nullptr ? replacement->name + '=' + replacement->value : default_vendors;
  std::string remedy = fmt::format("as root, run \"mkdir -p {0} && echo {1} > {0}/{2}.icd\"", default_vendors,
                                   driver.driver.path, name);
  if (replacement != nullptr) {
    remedy = fmt::format("set {} to a folder with an .icd file that holds {}", replacement->name,
                         driver.driver.path);
    if (const auto icd = default_icd_of(loader, driver.library))
      remedy += fmt::format(", or unset it: {} does", *icd);
  } else if (std::ranges::count(loader.reads, "OCL_ICD_FILENAMES") > 0) {
    remedy += "; without root, set OCL_ICD_FILENAMES=" + driver.driver.path;
  } else if (std::ranges::count(loader.reads, "OCL_ICD_VENDORS") > 0) {
    remedy += "; without root, put that file in a folder of your own, and name the folder in OCL_ICD_VENDORS";
  }
  return {Id::driver_unregistered,
          name,
          fmt::format("driver {} is installed, but programs do not get it", name),
          {fmt::format("no .icd file in {} names {}", place, file), instead(offer)},
          remedy};
}

Finding not_offered(const LoaderFacts& loader, const DriverFacts& driver, const Offer& offer) {
  const std::string& name = driver.driver.name;
  const Lines& asked = loader.requests.libraries;
  Finding finding{Id::driver_not_offered,
                  name,
                  fmt::format("driver {} works by itself, but programs do not get its devices", name),
                  {asked.empty() ? "the loader asks for no library"
                                 : fmt::format("the loader asks for \"{}\"", join(asked, "\", \"")),
                   instead(offer)},
                  "try another loader, or offer this driver alone through OCL_ICD_VENDORS"};
  const bool is_loaded = std::ranges::count(offer.loaded, driver.library) > 0;
  if (!is_loaded && std::ranges::count(asked, driver.icd_line) > 0 && driver.icd_line != driver.library) {
    finding.evidence.insert(finding.evidence.begin(),
                            fmt::format("{} holds \"{}\"", driver.driver.path, driver.icd_line));
    finding.remedy =
        fmt::format("make {} the only line of that file, with no space or carriage return", driver.library);
  } else if (!is_loaded && !driver.icd_line.empty() && std::ranges::count(asked, driver.icd_line) == 0) {
    // conda's has a vendors folder of its own.
    finding.remedy =
        fmt::format("this loader does not read {}; set OCL_ICD_VENDORS={}/, or use another loader",
                    driver.driver.path, fs::path(driver.driver.path).parent_path().string());
  }
  return finding;
}

}  // namespace

void diagnose_offer(const Facts& facts, Diagnosis& diagnosis) {
  const LoaderFacts& loader = facts.loader;
  if (!loader.offer) return;
  const bool misled = std::ranges::any_of(diagnosis.findings, [](const Finding& finding) {
    return (finding.id == Id::variable_dangling || finding.id == Id::variable_ignored) &&
           finding.subject != "OPENCL_LAYERS";
  });
  for (const auto& driver : facts.drivers) {
    if (!driver.is_system() || !driver.has_devices()) continue;
    const auto platforms = loader.platforms_of(driver.library);
    if (std::ranges::any_of(platforms, [](const Platform& one) { return !one.devices.empty(); })) continue;

    const bool is_named = driver.driver.path.ends_with(".icd") || is_told_of(loader, driver.library) ||
                          std::ranges::count(loader.offer->loaded, driver.library) > 0;
    if (!is_named) {
      if (has_broken_icd(facts, driver) || (misled && default_icd_of(loader, driver.library))) continue;
      diagnosis.add(unregistered(loader, driver, *loader.offer), driver);
    } else if (!misled && !driver.listing.devices.empty() && !driver.layered_failure &&
               !diagnosis.concerns(driver, Id::cache_unwritable)) {
      diagnosis.add(not_offered(loader, driver, *loader.offer), driver);
    }
  }

  const Variable* replacement = replacement_in(loader);
  for (const auto& [file, library] : loader.default_drivers) {
    const bool examined = std::ranges::count(facts.drivers, library, &DriverFacts::library) > 0;
    if (replacement != nullptr && !misled && !examined && facts.about_all)
      diagnosis.notes.push_back(
          fmt::format("{} keeps {} from programs; it was not examined", replacement->name, file));
  }
}

}  // namespace clrig::doctor
