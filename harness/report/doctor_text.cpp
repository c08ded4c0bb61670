#include "harness/report/doctor_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/drivers/host.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::doctor {
namespace {

// Escapes line breaks too, so that a driver's text cannot pass for a line of the doctor's.
void add_escaped_line(Document& out, const std::string& line) {
  out.line(printable(line));
}

std::string kernel_result(const HostFacts& facts, const DriverFacts& driver, const std::string& device) {
  const auto kernel = driver.kernels.find(device);
  if (kernel == driver.kernels.end()) return "not tried";
  const auto& failed = kernel->second;
  if (!failed) return "pass";
  return facts.is_refusal(device, *failed) ? "refused" : std::string(name_of(failed->outcome));
}

Json driver_json(const HostFacts& facts, const DriverFacts& driver) {
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json devices = Json::array();
  for (const auto& device : driver.listing.devices) {
    devices.push_back({{"id", device.id},
                       {"name", device.name},
                       {"compute_mode", text_or_null(facts.mode_of(device.id))},
                       {"kernel", kernel_result(facts, driver, device.id)}});
  }
  return {{"name", driver.driver.name},
          {"origin", encode(driver.driver.origin)},
          {"path", driver.driver.path},
          {"library", text_or_null(driver.library)},
          {"version", text_or_null(driver.listing.version)},
          {"emulated", !driver.driver.inject.empty()},
          {"cache", driver.cache ? Json(driver.cache->path) : Json()},
          {"devices", devices}};
}

Json diagnosis_json(const HostFacts& facts, const Diagnosis& diagnosis) {
  const LoaderFacts& loader = facts.loader;
  Json json{{"findings", encode(diagnosis.findings)},
            {"notes", diagnosis.notes},
            {"unchecked", diagnosis.unchecked},
            {"host", encode(this_host())},
            {"loader", nullptr},
            {"platforms", loader.offer ? encode(loader.offer->platforms) : Json()},
            {"drivers", Json::array()}};
  if (!loader.requests.path.empty()) {
    json["loader"] = {{"path", loader.requests.path},
                      {"description", loader.requests.description},
                      {"reads", loader.reads},
                      {"ignores", loader.ignores}};
  }
  for (const auto& driver : facts.drivers) json["drivers"].push_back(driver_json(facts, driver));
  return json;
}

void add_loader(Document& out, const LoaderFacts& loader) {
  const Requests& requests = loader.requests;
  const std::string absence = requests.error ? "none" : "unknown, since it failed";
  add_escaped_line(out, "Loader: " + (requests.path.empty() ? absence : requests.path) +
                            (requests.description.empty() ? "" : " (" + requests.description + ')'));
  if (!loader.reads.empty()) out.line("  reads " + join(loader.reads));
  if (!loader.ignores.empty()) out.line("  ignores " + join(loader.ignores));
  if (loader.failure) add_escaped_line(out, "An ordinary program fails: " + headline(*loader.failure));
  if (!loader.offer) return;
  out.line(loader.offer->platforms.empty() ? "An ordinary program gets no platform."
                                           : "An ordinary program gets:");
  for (const auto& platform : platforms_in(*loader.offer)) add_escaped_line(out, "  " + platform);
}

void add_drivers(Document& out, const HostFacts& facts) {
  if (facts.drivers.empty()) return;
  out.line("Each driver by itself, with an empty kernel cache:");
  Table table({"driver", "version", "device", "name", "compute mode", "kernel"});
  for (const auto& driver : facts.drivers) {
    const std::string name = labelled(driver.driver.name, !driver.driver.inject.empty());
    if (driver.listing.devices.empty()) table.add({name, "", "none", "", "", ""});
    for (const auto& device : driver.listing.devices) {
      table.add({name, driver.listing.version, device.id, device.name, facts.mode_of(device.id),
                 kernel_result(facts, driver, device.id)});
    }
  }
  out.table(table);
}

void add_diagnosis(Document& out, const Diagnosis& diagnosis) {
  if (!diagnosis.notes.empty()) out.blank();
  for (const auto& line : diagnosis.notes) add_escaped_line(out, "Note: " + line);
  for (const auto& finding : diagnosis.findings) {
    out.blank();
    add_escaped_line(
        out, fmt::format("[{}] {}", name_of(finding.id), labelled(finding.summary, finding.emulated)));
    for (const auto& line : finding.evidence) add_escaped_line(out, "  - " + line);
    add_escaped_line(out, "  Remedy: " + finding.remedy);
  }
  out.blank();
  for (const auto& line : diagnosis.unchecked) add_escaped_line(out, "Not checked: " + line);
  if (!diagnosis.findings.empty()) {
    out.line(counted(diagnosis.findings.size(), "finding") + '.');
  } else if (diagnosis.unchecked.empty()) {
    out.line("No findings.");
  }
}

// Findings quote variables and drivers' and loaders' messages, which may hold secrets.
Diagnosis without_secrets(Diagnosis diagnosis) {
  const auto mask = [](std::string& text) { text = masking::masked(text); };
  for (Finding& finding : diagnosis.findings) {
    mask(finding.summary);
    std::ranges::for_each(finding.evidence, mask);
    mask(finding.remedy);
  }
  std::ranges::for_each(diagnosis.notes, mask);
  std::ranges::for_each(diagnosis.unchecked, mask);
  return diagnosis;
}

}  // namespace

Document document_of(const HostFacts& facts, const Diagnosis& diagnosis) {
  const Diagnosis masked = without_secrets(diagnosis);
  Document out{.json = diagnosis_json(facts, masked)};
  add_loader(out, facts.loader);
  add_drivers(out, facts);
  add_diagnosis(out, masked);
  return out;
}

}  // namespace clrig::doctor
