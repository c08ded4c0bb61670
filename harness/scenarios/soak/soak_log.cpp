#include "harness/scenarios/soak/soak_log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/stats/growth.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

struct Resource {
  const char* key;
  // The resource's name in a signature, and then in a sentence.
  const char* check;
  const char* words;
  bool in_bytes;
  // Growth over a quarter of a soak up to this amount is noise.
  double noise;
  double danger_limit;

  [[nodiscard]] std::string metric() const { return std::string(key) + "_per_cycle"; }
  [[nodiscard]] std::string amount(double value) const {
    return in_bytes ? fmt::format("{:.0f} bytes", value) : fmt::format("{:.3g}", value);
  }
};

constexpr double kib = 1024;
// Most hosts allow a process 1,024 descriptors and 65,530 mappings. NVIDIA hands out memory 2 MiB at a time.
constexpr std::array resources{
    Resource{"heap", "host-memory", "the heap", true, 16 * kib, 4096 * mib},
    Resource{"resident", "host-memory", "resident memory", true, 48 * kib, 1024 * mib},
    Resource{"device", "device-memory", "device memory", true, 2 * mib, 1024 * mib},
    Resource{"mappings", "mappings", "the number of mappings", false, 4, 32768},
    Resource{"descriptors", "descriptors", "the number of descriptors", false, 2, 512},
    Resource{"threads", "threads", "the number of threads", false, 2, 512}};

struct ResourceGrowth {
  const Resource* resource;
  Growth growth;
};

bool has_all(const std::vector<Metrics>& readings, const Resource& resource) {
  return readings.size() >= 2 && std::ranges::all_of(readings, [&](const Metrics& reading) {
           return reading.contains(resource.key);
         });
}

std::vector<ResourceGrowth> growth_in(const std::vector<Metrics>& readings, double tolerated_bytes) {
  std::vector<ResourceGrowth> growths;
  for (const Resource& resource : resources) {
    if (!has_all(readings, resource)) continue;
    const auto series = map_to_vector(
        readings, [&](const Metrics& one) { return Reading{one.at("cycles"), one.at(resource.key)}; });
    Growth growth = growth_of(series, resource.noise, resource.in_bytes ? tolerated_bytes : 0);
    if (growth.total > resource.danger_limit) {
      if (growth.pattern != GrowthPattern::leak) growth.per_cycle = growth.total / series.back().cycles;
      growth.pattern = GrowthPattern::leak;
    }
    growths.push_back({&resource, growth});
  }
  return growths;
}

Slowdown slowdown_in(const std::vector<Metrics>& readings) {
  const auto fastest = [](const Metrics& reading) { return reading.at("fastest_s"); };
  return slowdown_of(map_to_vector(std::span(readings).subspan(1), fastest));
}

}  // namespace

std::vector<Metric> growth_metrics() {
  auto metrics = map_to_vector(resources, [](const Resource& resource) {
    return Metric{resource.metric(), resource.in_bytes ? "B" : "", Better::lower,
                  fmt::format("Growth of {} in a cycle, over the second half of a soak", resource.words)};
  });
  metrics.push_back({"least_leak", "B", Better::neither,
                     "The least growth of the heap in a cycle that would have counted"});
  metrics.push_back(
      {"slowdown", "", Better::lower, "The fastest cycle of the last quarter over that of the first"});
  return metrics;
}

void SoakLog::add(Metrics reading) {
  if (!readings_.empty()) {
    for (const char* total : {"cycles", "seconds"}) reading.at(total) += readings_.back().at(total);
  }
  readings_.push_back(std::move(reading));
}

std::int64_t SoakLog::cycles() const {
  return readings_.empty() ? 0 : static_cast<std::int64_t>(readings_.back().at("cycles"));
}

double SoakLog::throughput() const {
  return readings_.back().at("cycles") / readings_.back().at("seconds");
}

bool SoakLog::has_grown_dangerously() const {
  return std::ranges::any_of(resources, [&](const Resource& resource) {
    return has_all(readings_, resource) &&
           readings_.back().at(resource.key) - readings_.front().at(resource.key) > resource.danger_limit;
  });
}

bool SoakLog::has_device_memory() const {
  return has_all(readings_, *std::ranges::find(resources, std::string_view("device"), &Resource::key));
}

bool SoakLog::is_settled() const {
  return !slowdown_in(readings_).is_steady &&
         std::ranges::all_of(growth_in(readings_, tolerated_bytes_), [](const ResourceGrowth& one) {
           return one.growth.pattern <= GrowthPattern::slight;
         });
}

std::string SoakLog::leaks() const {
  std::vector<std::string> clauses;
  for (const auto& [resource, growth] : growth_in(readings_, tolerated_bytes_)) {
    if (growth.pattern == GrowthPattern::leak)
      clauses.push_back(
          fmt::format("{} grows by {} a cycle", resource->words, resource->amount(growth.per_cycle)));
  }
  if (const Slowdown slowdown = slowdown_in(readings_); slowdown.is_steady)
    clauses.push_back(fmt::format("cycles have become {:.1f} times as slow", slowdown.factor));
  return join(clauses);
}

void SoakLog::record(TrialResult& result) const {
  Trial& trial = result.trial;
  std::vector<std::string> leaking;
  std::vector<std::string> levelled;
  std::vector<std::string> slight;
  for (const auto& [resource, growth] : growth_in(readings_, tolerated_bytes_)) {
    trial.metrics[resource->metric()] = growth.per_cycle;
    if (growth.pattern == GrowthPattern::leak) add_once(leaking, resource->check);
    if (growth.pattern == GrowthPattern::levels_off)
      levelled.push_back(fmt::format("{} by {}", resource->words, resource->amount(growth.total)));
    if (growth.pattern == GrowthPattern::slight)
      slight.push_back(fmt::format("{} by {}", resource->words, resource->amount(growth.per_cycle)));
    if (growth.pattern == GrowthPattern::unsettled)
      trial.warnings.push_back(
          fmt::format("{} was still growing at the end, but not enough or not steadily enough for a leak; "
                      "more cycles would tell",
                      resource->words));
  }
  const Slowdown slowdown = slowdown_in(readings_);
  // A slowdown compares quarters, so it needs four readings after the first.
  if (readings_.size() > 4) trial.metrics["slowdown"] = slowdown.factor;
  trial.metrics["least_leak"] =
      std::max(tolerated_bytes_, 4 * resources.front().noise / static_cast<double>(cycles()));

  if (!leaking.empty() || slowdown.is_steady) {
    record_violation(leaking.empty() ? "slowdown" : "leak:" + join(leaking, "+"),
                     fmt::format("after {} cycles, {}", cycles(), leaks()), result);
  } else if (!slight.empty()) {
    trial.observed = {
        "slight-growth",
        fmt::format("These grow in each cycle, by less than counts as a leak: {}.", join(slight))};
  } else if (!levelled.empty()) {
    trial.observed = {"levels-off",
                      fmt::format("These grew and then levelled off, as a cache does: {}.", join(levelled))};
  }
}

std::string SoakLog::to_csv() const {
  std::vector<std::string> keys{"cycles", "seconds", "fastest_s"};
  for (const Resource& resource : resources) keys.emplace_back(resource.key);
  std::string text = join(keys, ",") + '\n';
  for (const Metrics& reading : readings_) {
    const auto cell = [&](const std::string& key) {
      return reading.contains(key) ? fmt::format("{}", reading.at(key)) : "";
    };
    text += join(map_to_vector(keys, cell), ",") + '\n';
  }
  return text;
}

}  // namespace clrig
