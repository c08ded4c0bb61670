// Turns the doctor's facts into findings. Nothing here does I/O.
#pragma once

#include "harness/doctor/facts.hpp"

namespace clrig::doctor {

// Users' scripts rely on the names of these ids.
enum class Id : std::uint8_t {
  no_loader,
  no_icd,
  variable_dangling,
  variable_ignored,
  layer_broken,
  programs_fail,
  driver_unregistered,
  driver_not_offered,
  runtime_clash,
  icd_broken,
  library_missing,
  library_unloadable,
  not_a_driver,
  listing_fails,
  no_devices,
  devices_hidden,
  kernel_fails,
  no_linker,
  cache_unwritable,
  node_permissions,
  mode_exclusive,
  mode_prohibited,
  magick_without_opencl,
  magick_without_loader,
  driver_disabled,
};

constexpr auto names_of(Id /*tag*/) {
  return std::array{"no-loader",
                    "no-icd",
                    "variable-dangling",
                    "variable-ignored",
                    "layer-broken",
                    "programs-fail",
                    "driver-unregistered",
                    "driver-not-offered",
                    "runtime-clash",
                    "icd-broken",
                    "library-missing",
                    "library-unloadable",
                    "not-a-driver",
                    "listing-fails",
                    "no-devices",
                    "devices-hidden",
                    "kernel-fails",
                    "no-linker",
                    "cache-unwritable",
                    "node-permissions",
                    "mode-exclusive",
                    "mode-prohibited",
                    "magick-without-opencl",
                    "magick-without-loader",
                    "driver-disabled"};
}

struct Finding {
  Id id{};
  // The file, variable, device or driver that is at fault. With the id, it tells one cause from another.
  std::string subject;
  std::string summary;
  Lines evidence;
  std::string remedy;
  Lines drivers;
  // Seen only on drivers with planted faults.
  bool emulated = false;

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("subject", self.subject);
    field("summary", self.summary);
    field("evidence", self.evidence);
    field("remedy", self.remedy);
    field("drivers", self.drivers);
    field("emulated", self.emulated);
  }
};

struct Diagnosis {
  std::vector<Finding> findings;
  // Facts that may surprise the user, but are not faults.
  Lines notes;
  // What could not be checked, and why.
  Lines unchecked;

  // A cause that affects several drivers is merged into one finding.
  void add(Finding finding);
  void add(Finding finding, const DriverFacts& driver);
  [[nodiscard]] bool concerns(const DriverFacts& driver, Id id) const;
};

Diagnosis diagnose(const HostFacts& facts);

// The steps of diagnose(), in order. Each leaves out the consequences of what the earlier ones found.
void diagnose_access(const HostFacts& facts, Diagnosis& diagnosis);
void diagnose_driver(const HostFacts& facts, const DriverFacts& driver, Diagnosis& diagnosis);
void diagnose_loader(const HostFacts& facts, Diagnosis& diagnosis);
void diagnose_offer(const HostFacts& facts, Diagnosis& diagnosis);

// The failure's message, and the last few lines that the process wrote.
Lines evidence_of(const Failed& failed);
// The same for a kernel, beginning with where and how it failed.
Lines evidence_of(const DriverFacts& driver, const std::string& device, const Failed& failed);
// "Portable Computing Language (cpu-znver4)", for each platform that a program gets.
Lines platforms_in(const Offer& offer);

}  // namespace clrig::doctor
