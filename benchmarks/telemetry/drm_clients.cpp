#include "benchmarks/telemetry/drm_clients.hpp"

#include <algorithm>
#include <sstream>
#include <thread>

#include "harness/util/clock.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

struct Fdinfo {
  using Numbers = std::map<std::string, double>;

  std::string pci_address;
  // By key, without "drm-". Memory is in bytes.
  Numbers numbers;

  explicit Fdinfo(const fs::path& file) {
    for (const std::string& line : split(read_file(file).value_or(""), '\n')) {
      const auto colon = line.find(':');
      if (!line.starts_with("drm-") || colon == std::string::npos) continue;
      const std::string key = line.substr(4, colon - 4);
      std::string value;
      std::string unit;
      std::istringstream(line.substr(colon + 1)) >> value >> unit;
      if (key == "pdev") pci_address = value;
      if (const auto number = parse_number<double>(value))
        numbers[key] = *number * lookup_or(Numbers{{"KiB", 1024}, {"MiB", mib}}, unit, 1);
    }
  }

  [[nodiscard]] Numbers numbers_after(const std::string& prefix) const {
    Numbers found;
    for (const auto& [key, number] : numbers) {
      if (key.starts_with(prefix)) found[key.substr(prefix.size())] = number;
    }
    return found;
  }

  // drm-memory is amdgpu's older name for drm-resident.
  [[nodiscard]] Numbers memory_by_region() const {
    Numbers regions = numbers_after("resident-");
    regions.merge(numbers_after("memory-"));
    return regions;
  }
};

}  // namespace

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    entries.push_back(entry->path());
  std::ranges::sort(entries);
  return entries;
}

DrmClients::DrmClients(const std::string& pci_address, const fs::path& proc) {
  for (const fs::path& process : entries_in(proc)) {
    const auto pid = parse_number<unsigned>(process.filename().string());
    if (!pid) continue;
    std::error_code error;
    for (fs::directory_iterator link(process / "fd", error), end; !error && link != end;
         link.increment(error)) {
      if (std::error_code gone; fs::read_symlink(*link, gone).parent_path() != "/dev/dri") continue;
      const fs::path file = process / "fdinfo" / link->path().filename();
      if (const Fdinfo info(file); info.pci_address == pci_address && info.numbers.contains("client-id"))
        clients_.try_emplace(info.numbers.at("client-id"), Client{*pid, file});
    }
    if (error == std::errc::permission_denied) is_complete_ = false;
  }
}

std::vector<GpuUser> DrmClients::users() const {
  std::map<unsigned, GpuUser> users;
  for (const auto& [id, client] : clients_) {
    for (const auto& [region, bytes] : Fdinfo(client.fdinfo).memory_by_region()) {
      if (bytes <= 0) continue;
      GpuUser& user = users.try_emplace(client.pid, GpuUser{client.pid}).first->second;
      if (region.starts_with("vram") || region.starts_with("local"))
        user.memory_mib = user.memory_mib.value_or(0) + (bytes / mib);
    }
  }
  return map_values(std::move(users));
}

std::optional<double> DrmClients::measure_busy_percent() const {
  if (clients_.empty()) return std::nullopt;
  const Time began = Clock::now();
  const auto before =
      map_to_vector(clients_, [](const auto& client) { return Fdinfo(client.second.fdinfo); });
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const double elapsed_ns = 1e9 * Seconds(Clock::now() - began).count();

  std::map<std::string, double> busy;
  auto earlier = before.begin();
  for (const auto& [id, client] : clients_) {
    const Fdinfo now(client.fdinfo);
    // A count may fall for a moment.
    const auto growth = [&](const std::string& key) {
      return std::max(0.0, lookup_or(now.numbers, key) - lookup_or(earlier->numbers, key, HUGE_VAL));
    };
    const auto capacity = [&](const std::string& engine) {
      return lookup_or(now.numbers, "engine-capacity-" + engine, 1);
    };
    for (const auto& [engine, time] : now.numbers_after("engine-")) {
      if (!engine.starts_with("capacity-"))
        busy[engine] += growth("engine-" + engine) / elapsed_ns / capacity(engine);
    }
    for (const auto& [engine, cycles] : now.numbers_after("total-cycles-")) {
      if (const double all = growth("total-cycles-" + engine); all > 0)
        busy[engine] += growth("cycles-" + engine) / all / capacity(engine);
    }
    ++earlier;
  }
  if (busy.empty()) return std::nullopt;
  return 100 * std::min(1.0, std::ranges::max(map_values(std::move(busy))));
}

}  // namespace clrig
