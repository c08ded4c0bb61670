#include "harness/drivers/host.hpp"

#include "harness/masking/driver_variables.hpp"
#include "harness/os/host_capacity.hpp"
#include "harness/os/procfs.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// Sandboxes and Arm processors give no model name, only numbers.
std::string processor_model(const std::string& machine) {
  const auto fact = [](std::string_view key) { return value_in("/proc/cpuinfo", key, ':'); };
  if (const auto name = fact("model name"); name && *name != "unknown") return *name;
  std::string model = machine;
  for (const char* key : {"vendor_id", "cpu family", "model", "CPU implementer", "CPU part"}) {
    if (const auto value = fact(key)) model += ' ' + *value;
  }
  return model;
}

Host describe_host() {
  const SystemFacts system = system_facts();
  Host host{
      .name = system.host_name,
      .os = value_in("/etc/os-release", "PRETTY_NAME", '=').value_or(system.os),
      .kernel = system.kernel,
      .cpu = processor_model(system.machine),
      .cores = system.cores,
      .memory_mib = sum_mib(read_file("/proc/meminfo").value_or(""), "MemTotal").value_or(0),
      .env = own_environment(),
  };
  std::erase_if(host.env, [](const auto& variable) { return !affects_drivers(variable.first); });
  host.env = recorded_settings(host.env);
  return host;
}

Host& known_host() {
  static Host host = describe_host();
  return host;
}

}  // namespace

const Host& this_host() {
  return known_host();
}

void name_this_host(std::string name) {
  known_host().name = std::move(name);
}

std::optional<std::string> value_in(const fs::path& file, std::string_view key, char separator) {
  for (const auto& line : split(read_file(file).value_or(""), '\n')) {
    const auto at = line.find(separator);
    if (at == std::string::npos || trim(std::string_view(line).substr(0, at)) != key) continue;
    std::string value(trim(std::string_view(line).substr(at + 1)));
    std::erase(value, '"');
    return value;
  }
  return std::nullopt;
}

}  // namespace clrig
