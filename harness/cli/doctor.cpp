#include <fmt/format.h>

#include <algorithm>

#include "harness/cli/options.hpp"
#include "harness/doctor/collect.hpp"
#include "harness/doctor/diagnose.hpp"
#include "harness/drivers/host.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/output/terminal.hpp"
#include "harness/plan/validate.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/summaries.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::doctor_command {
namespace {

struct DoctorCommand {
  Words drivers;
  std::optional<std::string> hang_after;
  bool json = false;
};

using namespace doctor;

// Even a line break in a driver's text stays text, so that it cannot pass for a line of the doctor's.
void print_labelled_line(const std::string& line) {
  print_line(printable(line));
}

std::string kernel_result(const doctor::HostFacts& facts, const DriverFacts& driver,
                          const std::string& device) {
  const auto kernel = driver.kernels.find(device);
  if (kernel == driver.kernels.end()) return "not tried";
  const auto& failed = kernel->second;
  if (!failed) return "pass";
  return facts.is_refusal(device, *failed) ? "refused" : std::string(name_of(failed->outcome));
}

Json driver_json(const doctor::HostFacts& facts, const DriverFacts& driver) {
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

Json to_json(const doctor::HostFacts& facts, const Diagnosis& diagnosis) {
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

void print_loader(const LoaderFacts& loader) {
  const Requests& requests = loader.requests;
  const std::string absence = requests.error ? "none" : "unknown, since it failed";
  print_labelled_line("Loader: " + (requests.path.empty() ? absence : requests.path) +
                      (requests.description.empty() ? "" : " (" + requests.description + ')'));
  if (!loader.reads.empty()) print_line("  reads " + join(loader.reads));
  if (!loader.ignores.empty()) print_line("  ignores " + join(loader.ignores));
  if (loader.failure) print_labelled_line("An ordinary program fails: " + headline(*loader.failure));
  if (!loader.offer) return;
  print_line(loader.offer->platforms.empty() ? "An ordinary program gets no platform."
                                             : "An ordinary program gets:");
  for (const auto& platform : platforms_in(*loader.offer)) print_labelled_line("  " + platform);
}

void print_drivers(const doctor::HostFacts& facts) {
  if (facts.drivers.empty()) return;
  print_line("Each driver by itself, with an empty kernel cache:");
  Table table({"driver", "version", "device", "name", "compute mode", "kernel"});
  for (const auto& driver : facts.drivers) {
    const std::string name = labelled(driver.driver.name, !driver.driver.inject.empty());
    if (driver.listing.devices.empty()) table.add({name, "", "none", "", "", ""});
    for (const auto& device : driver.listing.devices) {
      table.add({name, driver.listing.version, device.id, device.name, facts.mode_of(device.id),
                 kernel_result(facts, driver, device.id)});
    }
  }
  table.print();
}

void print_diagnosis(const Diagnosis& diagnosis) {
  if (!diagnosis.notes.empty()) print_line("");
  for (const auto& line : diagnosis.notes) print_labelled_line("Note: " + line);
  for (const auto& finding : diagnosis.findings) {
    print_line("");
    print_labelled_line(
        fmt::format("[{}] {}", name_of(finding.id), labelled(finding.summary, finding.emulated)));
    for (const auto& line : finding.evidence) print_labelled_line("  - " + line);
    print_labelled_line("  Remedy: " + finding.remedy);
  }
  print_line("");
  for (const auto& line : diagnosis.unchecked) print_labelled_line("Not checked: " + line);
  if (!diagnosis.findings.empty()) {
    print_line(counted(diagnosis.findings.size(), "finding") + '.');
  } else if (diagnosis.unchecked.empty()) {
    print_line("No findings.");
  }
}

// Findings quote variables and the words of drivers and loaders.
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

Exit execute(const DoctorCommand& command) {
  const auto hang_after = hang_after_of({.hang_after = from_flag(command.hang_after, "--hang-after")});
  const doctor::HostFacts facts =
      collect(command.drivers, Seconds(hang_after.value_or(default_hang_after.count())));
  const Diagnosis diagnosis = without_secrets(diagnose(facts));
  if (command.json) {
    emit(dump(to_json(facts, diagnosis), 2) + '\n');
  } else {
    print_loader(facts.loader);
    print_drivers(facts);
    print_diagnosis(diagnosis);
  }
  if (!diagnosis.findings.empty()) return Exit::finding;
  if (diagnosis.unchecked.empty()) return Exit::ok;
  throw std::runtime_error("nothing was found wrong, but not everything could be checked");
}

void define(const Parser& app) {
  Subcommand<DoctorCommand>(app, "doctor", "Say why OpenCL does not work, or is not what it seems")
      .option("--driver", "NAME", &DoctorCommand::drivers, "Only this driver; may be repeated")
      .option("--hang-after", "SECONDS", &DoctorCommand::hang_after, hang_help)
      .flag("--json", &DoctorCommand::json, json_help);
}

const RegisterSubcommand registration("doctor", define);

}  // namespace
}  // namespace clrig::doctor_command
