#include "harness/doctor/diagnose.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/images/magick_workload.hpp"
#include "harness/os/conventions.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::doctor {
namespace {

constexpr std::ptrdiff_t most_lines = 4;
constexpr std::size_t longest_line = 400;

Lines lines_of(const std::string& text) {
  Lines lines;
  for (const auto& line : split(text, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line).substr(0, longest_line));
  }
  return lines;
}

// Distributions build ImageMagick without OpenCL, so that is a fault only for someone who counts on it.
void diagnose_magick(const HostFacts& facts, const Magick& magick, Diagnosis& diagnosis) {
  const std::string choice = lookup_or(facts.environment, "MAGICK_OCL_DEVICE");
  const bool expected = !contains(Lines{"", "OFF", "off", "false", "FALSE", "0"}, choice);
  const bool is_own = magick.program.empty();
  const std::string name = is_own ? "the ImageMagick that clrig was built with"
                                  : fmt::format("ImageMagick {} ({})", magick.version, magick.program);
  const bool lacks_loader = !facts.has_unversioned_loader && !facts.loader.requests.error;
  if (magick.claims_opencl && !lacks_loader) return;

  Finding finding{
      .id = Id::magick_without_opencl,
      .subject = is_own ? "clrig" : magick.program,
      .summary = name + " has no OpenCL, so it uses only the CPU",
      .evidence = {is_own ? "clrig's magick-resize worker reports that it was built without OpenCL"
                          : "its -version lists no OpenCL among its features"},
      .remedy = is_own ? magick_advice
                       : "use an ImageMagick built with --enable-opencl (version 6 also needs "
                         "CPPFLAGS=-DMAGICKCORE__OPENCL=1), or unset MAGICK_OCL_DEVICE"};
  if (magick.claims_opencl) {
    finding = {Id::magick_without_loader,
               magick.program,
               name + " cannot find the OpenCL loader, and silently falls back to the CPU",
               {"it opens libOpenCL.so, and the library path has only libOpenCL.so.1"},
               "install the package that has libOpenCL.so (Debian and Ubuntu: ocl-icd-opencl-dev)"};
  }
  if (expected) {
    finding.evidence.push_back(fmt::format("MAGICK_OCL_DEVICE={} asks for OpenCL", choice));
    diagnosis.add(std::move(finding));
  } else {
    diagnosis.notes.push_back(finding.summary +
                              (is_own ? std::string("; for magick-resize, ") + magick_advice : ""));
  }
}

// A good driver also fails under tight resource limits, with wrong variables or without a DLL, so the remedy
// suggests those first.
void add_limits_and_variables(const HostFacts& facts, Finding& finding) {
  constexpr std::array caused_by_variables{Id::listing_fails, Id::no_devices, Id::kernel_fails};
  constexpr std::array caused_by_limits{Id::programs_fail, Id::driver_not_offered, Id::no_linker};
  const bool may_be_a_variable = contains(caused_by_variables, finding.id);
  const bool is_unmapped = std::ranges::any_of(finding.evidence, [](const std::string& line) {
    return contains(line, "failed to map segment") || contains(line, "cannot map") ||
           contains(line, "annot allocate");
  });
  const bool may_be_a_limit = may_be_a_variable || is_unmapped || contains(caused_by_limits, finding.id);
  if (finding.emulated || !may_be_a_limit) return;

  Lines commands;
  for (const auto& limit : facts.limits) {
    finding.evidence.push_back(fmt::format("{} ({})", limit.description, limit.command));
    commands.push_back(limit.command);
  }
  Lines steps;
  if (!commands.empty()) steps.push_back("with a higher " + join(commands, " and "));
  for (const auto& driver : facts.drivers) {
    if (!may_be_a_variable || driver.driver.name != finding.subject) continue;
    for (const auto& name : driver.missing_imports) {
      finding.evidence.push_back(
          fmt::format("it loads {} on demand, and no 64-bit DLL of that name is beside it or on PATH", name));
      steps.push_back("with " + name + " beside the driver");
    }
    for (const auto& [name, value] : driver.steering) {
      const bool own = driver.driver.env.contains(name);
      finding.evidence.push_back(
          fmt::format("{}=\"{}\" is set{}", name, value, own ? " by the driver's --env" : ""));
      steps.push_back("without " + name);
    }
  }
  if (!steps.empty())
    finding.remedy = fmt::format("first try {}; if that does not help, {}", join(steps), finding.remedy);
}

// A driver whose scratch files do not fit may fail in any way, and seldom says why.
void mark_failures_unchecked(const std::string& scratch_problem, Diagnosis& diagnosis) {
  constexpr std::array failures{Id::programs_fail, Id::driver_not_offered, Id::listing_fails,
                                Id::no_devices,    Id::kernel_fails,       Id::no_linker};
  const auto is_in_doubt = [&](const Finding& finding) {
    return contains(failures, finding.id) ||
           (finding.id == Id::layer_broken && finding.subject == "OPENCL_LAYERS");
  };
  for (const auto& finding : diagnosis.findings) {
    if (!is_in_doubt(finding)) continue;
    diagnosis.unchecked.push_back(fmt::format("{}, which may be why {}; set {} to one with more room",
                                              scratch_problem, finding.summary, temporary_variable));
  }
  std::erase_if(diagnosis.findings, is_in_doubt);
}

}  // namespace

void Diagnosis::add(Finding finding) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.id == finding.id && other.subject == finding.subject;
  });
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
    return;
  }
  for (const auto& line : finding.evidence) add_once(same->evidence, line);
  for (const auto& name : finding.drivers) add_once(same->drivers, name);
  if (!contains(same->remedy, finding.remedy) && finding.id == Id::cache_unwritable)
    same->remedy += "; " + finding.remedy;
  same->emulated = same->emulated && finding.emulated;
}

void Diagnosis::add(Finding finding, const DriverFacts& driver) {
  finding.drivers = {driver.driver.name};
  add(std::move(finding));
}

bool Diagnosis::concerns(const DriverFacts& driver, Id id) const {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    return finding.id == id && contains(finding.drivers, driver.driver.name);
  });
}

Lines evidence_of(const Failed& failed) {
  Lines lines = lines_of(failed.failure.message);
  lines.erase(lines.begin() + std::min(most_lines, std::ssize(lines)), lines.end());
  const Lines output = lines_of(failed.failure.output);
  for (auto line = output.end() - std::min(most_lines, std::ssize(output)); line != output.end(); ++line)
    lines.push_back("it wrote: " + *line);
  return lines;
}

Lines evidence_of(const DriverFacts& driver, const std::string& device, const Failed& failed) {
  Lines lines = evidence_of(failed);
  lines.at(0) = fmt::format("{} on {}: {} in phase {}: {}", driver.driver.name, device,
                            name_of(failed.outcome), name_of(failed.failure.phase), lines.at(0));
  return lines;
}

Lines platforms_in(const Offer& offer) {
  return map_to_vector(offer.platforms, [](const Platform& platform) {
    return fmt::format("{} ({})", platform.name,
                       platform.devices.empty() ? "no devices" : join(platform.devices));
  });
}

Diagnosis diagnose(const HostFacts& facts) {
  Diagnosis diagnosis{.unchecked = facts.gaps};
  diagnose_access(facts, diagnosis);
  for (const auto& driver : facts.drivers) diagnose_driver(facts, driver, diagnosis);
  diagnose_loader(facts, diagnosis);
  diagnose_offer(facts, diagnosis);
  for (const auto& magick : facts.magicks) diagnose_magick(facts, magick, diagnosis);
  if (facts.scratch_problem) mark_failures_unchecked(*facts.scratch_problem, diagnosis);
  for (auto& finding : diagnosis.findings) add_limits_and_variables(facts, finding);
  if (!facts.skipped_drivers.empty())
    diagnosis.notes.push_back("drivers with planted faults are examined only when named: " +
                              join(facts.skipped_drivers));

  // A clean result must mean that a kernel ran and that programs get a device, whatever the rules
  // have missed.
  if (diagnosis.findings.empty() && diagnosis.unchecked.empty()) {
    if (std::ranges::none_of(facts.drivers, &DriverFacts::ran_kernel))
      diagnosis.unchecked.emplace_back("no kernel ran on any device, and clrig found no reason");
    const auto is_empty = [](const Platform& platform) { return platform.devices.empty(); };
    if (facts.about_programs && std::ranges::all_of(facts.loader.offer.value_or(Offer{}).platforms, is_empty))
      diagnosis.unchecked.emplace_back("an ordinary program gets no device, and clrig found no reason");
  }
  std::ranges::stable_sort(diagnosis.findings, {}, &Finding::id);
  return diagnosis;
}

}  // namespace clrig::doctor
