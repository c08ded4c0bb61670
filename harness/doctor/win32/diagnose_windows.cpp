// Diagnoses Windows' registry entries and ICD loader.
#include <fmt/format.h>

#include <algorithm>

#include "harness/doctor/diagnose.hpp"
#include "harness/util/words.hpp"

namespace clrig::doctor {
namespace {

void diagnose_registry(const HostFacts& facts, Diagnosis& diagnosis) {
  Lines only_32_bit;
  bool has_64_bit_entry = std::ranges::any_of(facts.drivers, &DriverFacts::is_system);
  for (const auto& [entry, exists] : facts.loader.unused_entries) {
    const std::string listing = fmt::format("{} names {}", entry.place, entry.library);
    has_64_bit_entry = has_64_bit_entry || !entry.is_for_32_bit;
    if (entry.is_for_32_bit) {
      only_32_bit.push_back(listing + ", which only 32-bit programs get");
    } else if (entry.disabled) {
      diagnosis.add({Id::driver_disabled,
                     entry.library,
                     fmt::format("the driver {} is disabled", entry.library),
                     {listing, *entry.disabled},
                     entry.place == os::vendors_key ? "as an administrator, set each value that is named "
                                                      "above to the DWORD 0, or delete that value"
                                                    : "restart Windows"});
    } else if (!exists) {
      diagnosis.add({Id::library_missing,
                     entry.library,
                     fmt::format("the registry names the driver {}, which does not exist", entry.library),
                     {listing},
                     "reinstall the driver; if it is not wanted, delete that value"});
    }
  }
  if (has_64_bit_entry || !facts.loader.offer.value_or(Offer{}).platforms.empty()) return;
  only_32_bit.push_back(fmt::format("neither {} nor any display adapter names a driver", os::vendors_key));
  diagnosis.add({Id::no_icd, os::vendors_key, "no 64-bit OpenCL driver is registered with the loader",
                 only_32_bit, "install the vendor's 64-bit OpenCL driver"});
}

}  // namespace

void diagnose_loader(const HostFacts& facts, Diagnosis& diagnosis) {
  if (facts.service_logon) {
    diagnosis.notes.push_back(fmt::format(
        R"(this process has no desktop ({}), and some drivers then hide their devices; as an administrator at the console, try "clrig run service --set environment=windows-service")",
        *facts.service_logon));
  }
  if (!facts.about_programs) return;
  const LoaderFacts& loader = facts.loader;
  if (const auto& error = loader.requests.error) {
    diagnosis.add({Id::no_loader,
                   loader_library,
                   "this host has no usable OpenCL loader, so programs cannot reach any driver",
                   {*error},
                   "install the vendor's driver, which brings OpenCL.dll; clrig itself needs none"});
  }
  if (facts.about_all) diagnose_registry(facts, diagnosis);
  if (!loader.failure) return;
  if (!is_failure(loader.failure->outcome)) {
    diagnosis.unchecked.push_back("what programs get: " + join(evidence_of(*loader.failure), "; "));
  } else if (std::ranges::none_of(facts.drivers, [](const DriverFacts& driver) {
               return driver.is_system() && driver.died_listing();
             })) {
    diagnosis.add({Id::programs_fail, loader_library,
                   "a program fails as soon as it lists platforms and devices", evidence_of(*loader.failure),
                   fmt::format("no driver fails alone, so disable one at a time in {}", os::vendors_key)});
  }
}

void diagnose_offer(const HostFacts& facts, Diagnosis& diagnosis) {
  const auto& offer = facts.loader.offer;
  if (!offer) return;
  for (const DriverFacts& driver : facts.drivers) {
    if (!driver.is_system() || driver.listing.devices.empty() || has_devices_of(*offer, driver.library))
      continue;
    const std::string& name = driver.driver.name;
    const bool is_from_variable = contains(lookup_or(facts.environment, "OCL_ICD_FILENAMES"),
                                           fs::path(driver.library).filename().string());
    diagnosis.add(
        {Id::driver_not_offered,
         name,
         fmt::format("driver {} works by itself, but programs do not get its devices", name),
         {fmt::format("with {}, programs get {}", facts.loader.requests.path,
                      offer->platforms.empty() ? "no platform" : "only " + join(platforms_in(*offer)))},
         is_from_variable
             ? fmt::format(
                   "add it to {}, since the loader ignores OCL_ICD_FILENAMES for administrators and services",
                   os::vendors_key)
             : "two drivers may bring DLLs of the same name; disable the others, or try a newer OpenCL.dll"},
        driver);
  }
}

}  // namespace clrig::doctor
