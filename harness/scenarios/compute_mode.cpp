// Do jobs lock each other out? While one process holds a context, starts others on the same device and on
// another.
#include <fmt/format.h>

#include <algorithm>

#include "harness/trial/compute_modes.hpp"
#include "harness/trial/control.hpp"
#include "harness/trial/scenario.hpp"
#include "harness/trial/worker_usage.hpp"

namespace clrig::compute_mode_scenario {
namespace {

// Starts processes, and checks that each is admitted or refused as the devices' compute modes require.
class AccessChecker {
 public:
  explicit AccessChecker(TrialContext& context)
      : context_(&context), modes_(impose_mode(context)), context_axis_(text_at(context.axes(), "context")) {}

  // Returns null if the process was refused. Records the answer as the metric ROLE_admitted.
  Worker* try_process(const std::string& role, const std::string& device) {
    const DeviceIds needed = devices_for(device);
    const bool barred = std::ranges::any_of(needed, [&](const std::string& id) {
      return modes_.at(id) == ComputeMode::prohibited ||
             (modes_.at(id) == ComputeMode::exclusive && contains(held_, id));
    });
    // NVIDIA describes exclusive mode both as one process and as one context for each device.
    const bool either = context_axis_ == "twice" && modes_.at(device) == ComputeMode::exclusive;
    const ContextShape shape{{needed.begin() + 1, needed.end()}, context_axis_ == "twice"};
    // If nothing explains a refusal, it is a plain api-error.
    Worker& worker = context_->start_worker(
        device, {.role = role,
                 .context = shape,
                 .may_be_refused = barred || either || anyone_admitted_,
                 .execution_mode = role == "first" ? ExecutionMode::hold : ExecutionMode::visit});

    const auto refusal = context_->refusal_of(worker);
    // A mode refuses contexts, or hides the device. It explains no later error.
    if (refusal && refusal->phase > Phase::context) TrialContext::treat_as_failure(worker);
    // Shows that a process with one context is admitted.
    if (refusal && either && !barred && !anyone_admitted_) run_one_worker(*context_, {.role = "control"});
    std::string metric = role + "_admitted";
    std::ranges::replace(metric, '-', '_');
    context_->trial().metrics[metric] = refusal ? 0 : 1;
    if (refusal && !barred && (anyone_admitted_ || !either)) {
      context_->violation(
          "locked-out",
          fmt::format("the {} process was refused on {}, which its compute mode does not explain: {}", role,
                      device, refusal->message),
          *refusal);
    }
    if (!refusal && barred) {
      context_->violation(
          "mode-not-enforced",
          fmt::format(
              "the {} process got a context on {}, which the device's compute mode should have refused", role,
              device));
    }
    if (refusal) {
      if (!refusal_) refusal_ = refusal;
      return nullptr;
    }
    await_ready(*context_, worker);
    anyone_admitted_ = true;
    return &worker;
  }

  // Starts a process that exits at once, and returns whether it was admitted.
  bool visit(const std::string& role, const std::string& device) {
    Worker* worker = try_process(role, device);
    if (worker != nullptr) context_->finish({worker});
    return worker != nullptr;
  }

  void hold(const std::string& device) { held_ = devices_for(device); }
  void release() { held_.clear(); }

  [[nodiscard]] ComputeMode mode_of(const std::string& device) const { return modes_.at(device); }
  [[nodiscard]] const std::optional<Failure>& first_refusal() const { return refusal_; }

 private:
  // The devices in a process's context, with its own device first.
  [[nodiscard]] DeviceIds devices_for(const std::string& device) const {
    DeviceIds needed{device};
    for (const auto& [id, mode] : modes_) {
      if (context_axis_ == "all-devices" && id != device) needed.push_back(id);
    }
    return needed;
  }

  TrialContext* context_;
  ComputeModes modes_;
  std::string context_axis_;
  DeviceIds held_;
  bool anyone_admitted_ = false;
  std::optional<Failure> refusal_;
};

struct Admissions {
  bool first = false;
  bool same_device = false;
  std::optional<bool> other_device;
};

// Returns the observation's result and its explanation.
std::pair<const char*, const char*> explain(const Admissions& admitted, ComputeMode mode,
                                            const std::string& context) {
  if (!admitted.first) {
    if (mode == ComputeMode::prohibited) return {"prohibited", "no process gets a context"};
    if (context == "twice") return {"one-context", "even one process cannot have two contexts on the device"};
    return {"prohibited",
            "a context over all devices is refused, because another of them is in prohibited mode"};
  }
  if (admitted.other_device == false) {
    if (context != "all-devices")
      return {admitted.same_device ? "shared" : "exclusive",
              "the other device refuses processes, because of its own mode"};
    return {"locked-out",
            "jobs on different devices lock each other out, because a context over all devices claims every "
            "one of "
            "them; make each job's context over its own device only"};
  }
  if (admitted.same_device) return {"shared", "processes share the device"};
  if (!admitted.other_device)
    return {"exclusive", "the device takes one process at a time; there is no other device to try"};
  return {"exclusive",
          "each device takes one process at a time, and jobs on different devices coexist, because each "
          "one's context is over its own device only"};
}

void run(TrialContext& context) {
  const auto& devices = context.config().devices;
  const std::string& device = devices.front().id;
  AccessChecker checker(context);

  Worker* first = checker.try_process("first", device);
  Admissions admitted{.first = first != nullptr};
  if (first != nullptr) {
    checker.hold(device);
    admitted.same_device = checker.visit("same-device", device);
    if (devices.size() > 1) admitted.other_device = checker.visit("other-device", devices[1].id);
    context.step({first});
    context.finish({first});
    checker.release();
    checker.visit("successor", device);
  }

  const auto [result, why] = explain(admitted, checker.mode_of(device), text_at(context.axes(), "context"));
  const auto& refusal = checker.first_refusal();
  const auto sentence = fmt::format("In {}{} mode, {}.{}", context.trial().emulated ? "emulated " : "",
                                    name_of(checker.mode_of(device)), why,
                                    refusal ? " The refusal: " + refusal->message + '.' : "");
  context.trial().observed =
      refusal ? observation_of(result, *refusal, sentence) : Observation{result, sentence};
}

ReportLayout layout() {
  const std::vector<Column> columns{{"first_admitted", "First"},
                                    {"same_device_admitted", "Same device"},
                                    {"other_device_admitted", "Other device"},
                                    {"successor_admitted", "Successor"}};
  ReportLayout report{
      .value_order = {{"enforce", {"real", "emulated"}}},
      .columns = columns,
      .sections = {
          {.kind = SectionKind::matrix,
           .id = "modes",
           .title = "Compute modes",
           .about =
               "Which processes got a context: a first, a second on the same device and on another while the "
               "first held its context, and a successor after it had ended. A refusal that the mode explains "
               "is no failure. Only passing trials count here; \"varied\" means that they disagreed.",
           .rows = {"mode", "enforce"},
           .across = "context",
           .columns = columns,
           .value_help = {{"current", "the mode that the device was found in"},
                          {"one-device", "a context over the process's own device"},
                          {"all-devices", "a context over all the devices"},
                          {"twice", "two contexts in each process"}}}}};
  for (const Column& column : columns) report.metric_formats[column.metric] = MetricFormat::admission;
  return report;
}

Scenario describe() {
  const auto admitted = [](const char* name, const char* who) {
    return Metric{name, "", Better::neither,
                  fmt::format("1 if {} got a checked result, 0 if it was refused", who)};
  };
  return {
      .name = "compute-mode",
      .help = "What a second process meets, on the same device and on another, while a first holds a context",
      .axes =
          {mode_axis(),
           choice_axis(
               "context", {"one-device", "all-devices", "twice"},
               "Each process's context: over its own device, over all the chosen devices, or two of them"),
           enforce_axis(), optional_axis(workload_axis("launch"))},
      .claims = {relied_on("Compute modes are a vendor's own, and no part of the specification.")},
      .metrics = {admitted("first_admitted", "the first process"),
                  admitted("same_device_admitted", "a second process on its device"),
                  admitted("other_device_admitted", "a second process on the next device"),
                  admitted("successor_admitted", "a process started after the first had ended")},
      .columns = {{"first_admitted", "first"},
                  {"same_device_admitted", "same device"},
                  {"other_device_admitted", "other device"},
                  {"successor_admitted", "successor"}},
      .report = layout(),
      .normalize_axes = normalize_mode_axes,
      .place = on_each_with_the_rest,
      .estimate = [](const Axes&) { return Seconds(1.5); },
      .run = run,
      .conclusion = {.question = "Does the compute mode refuse a second job?",
                     .next_if_passed = "if a real device is in exclusive mode, give each job its own device, "
                                       "or have the administrator set the default mode",
                     .next_if_failed = "check the mode and the device's other users with nvidia-smi"},
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::compute_mode_scenario
