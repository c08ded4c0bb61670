#include "harness/trial/memory_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "harness/images/image_axes.hpp"
#include "harness/os/host_capacity.hpp"
#include "harness/trial/trial_context.hpp"
#include "harness/util/errors.hpp"

namespace clrig {
namespace {

// No process that has loaded a driver has less memory of its own.
constexpr double least_process_mib = 8;
// A resident set includes the libraries that all processes share, which for a driver's compiler are this big.
constexpr double shared_libraries_mib = 256;
constexpr const char* load_advice = "use fewer processes or smaller buffers";

double amount_at(const Axes& axes, const char* name) {
  return axes.contains(name) ? number_at(axes, name) : 0;
}

double processes_at_once(const Axes& axes) {
  return std::max(
      {amount_at(axes, "processes"), amount_at(axes, "ranks"), amount_at(axes, "bystanders") + 1});
}

// The least host memory that one process takes, on average. Buffers count only on a CPU device.
double least_mib_each(const Axes& axes, const std::vector<std::string>& devices) {
  const bool spread = axes.contains("placement") && text_at(axes, "placement") == "spread";
  const auto used = std::span(devices).first(spread ? devices.size() : 1);
  const double on_processors =
      static_cast<double>(std::ranges::count_if(used, is_cpu_id)) / static_cast<double>(used.size());

  const auto size = axes.contains("images") ? parse_image_size(text_at(axes, "images")) : std::nullopt;
  const double image_mib = size ? static_cast<double>(size->width * size->height * 3) / mib : 0;
  const double buffers_mib = (2 * amount_at(axes, "buffer_mib")) + (amount_at(axes, "size_kib") / 1024) +
                             (amount_at(axes, "in_flight") * image_mib);
  return least_process_mib + image_mib + (on_processors * buffers_mib);
}

double least_mib_each(const TrialConfig& config) {
  return least_mib_each(config.axes, map_to_vector(config.devices, &DeviceName::id));
}

// The largest resident set of one process at that work. Zero until there has been a warm-up.
double& measured_mib_each(const TrialConfig& config) {
  static std::map<std::tuple<std::string, std::string, Axes>, double> measured;
  Axes work = config.axes;
  std::erase_if(work, [&](const auto& axis) {
    return axis.first != "workload" &&
           (config.workload == nullptr || !contains(config.workload->axes, axis.first, &Axis::name));
  });
  return measured[{config.driver.driver.name, config.devices.front().id, work}];
}

std::string memory_text(double amount_mib) {
  return amount_mib < 1024 ? fmt::format("{:.0f} MiB", std::max(amount_mib, 0.0))
                           : fmt::format("{:.1f} GiB", amount_mib / 1024);
}

}  // namespace

void check_cells_fit_in_memory(const std::vector<Cell>& cells) {
  const double limit = host_memory().limit_mib;
  for (const Cell& cell : cells) {
    const double needed = processes_at_once(cell.what.axes) * least_mib_each(cell.what.axes, cell.devices);
    if (needed <= limit) continue;
    throw UsageError("{} needs at least {} of host memory, and there is only {}; {}",
                     title_of(cell.what, cell.devices), memory_text(needed), memory_text(limit), load_advice);
  }
}

void remember_memory_use(const TrialConfig& config, const Worker& worker, const Ready& ready) {
  measured_mib_each(config) =
      lookup_or(ready.metrics, "peak_memory_mib", process_usage_of(worker.process->pid()).memory_mib);
}

void require_free_memory(const TrialConfig& config) {
  // A user's programs all start when the window opens, so they cannot be checked one by one.
  const double program_mib = config.command ? measured_mib_each(config) - shared_libraries_mib : 0;
  const double needed = processes_at_once(config.axes) * std::max(least_mib_each(config), program_mib);
  if (const double free = host_memory().free_mib; needed > free) {
    throw std::runtime_error(
        fmt::format("the trial was not started: it needs at least {} of host memory, and only {} is free; {}",
                    memory_text(needed), memory_text(free), load_advice));
  }
}

void StartLimiter::admit(TrialContext& context, const Worker& worker) {
  // A scenario that fills the device makes this check itself, because its result says what stopped it.
  if (worker.options.may_be_refused && worker.options.execution_mode == ExecutionMode::hold) return;
  const auto has_prepared = [](const auto& one) {
    return one.first->is_done() || one.first->worker_page().orders_done > one.second;
  };
  std::erase_if(starting_, has_prepared);
  const double each = std::max(least_mib_each(context.config()), measured_mib_each(context.config()));
  const auto fits = [&] {
    return static_cast<double>(starting_.size() + 1) * each <= host_memory().free_mib;
  };
  // The first was covered by require_free_memory().
  if (admitted_ > 0 && !fits()) {
    // This has to poll: a worker counts an order after it has replied, so no event follows the count.
    while (!std::ranges::all_of(starting_, has_prepared))
      context.wait_until(Clock::now() + std::chrono::milliseconds(10));
    starting_.clear();
    if (!fits()) {
      throw std::runtime_error(
          fmt::format("the trial was stopped before process {}: each process takes up to {} of host memory, "
                      "and only {} is free; {}",
                      admitted_ + 1, memory_text(each), memory_text(host_memory().free_mib), load_advice));
    }
    add_once(context.trial().warnings, "host memory was short, so the processes did not all start at once");
  }
  ++admitted_;
  starting_.emplace_back(worker.process, worker.process->worker_page().orders_done.load());
}

}  // namespace clrig
