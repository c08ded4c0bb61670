#include "harness/trial/companion_library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "harness/trial/evidence.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// More than one, so that a library which fails only now and then is not cleared by luck.
constexpr int tries_without_driver = 3;

// Before its first order a worker is loading the library, and after its last it runs the exit handlers.
bool may_be_at_fault(const CompanionLibrary& companion, const Failure& failure) {
  return failure.phase == companion.phase || failure.phase == Phase::start || failure.phase == Phase::exit;
}

std::optional<Failure> failure_without_driver(const CompanionLibrary& companion, TrialConfig config,
                                              const Failure& like, const Environment& drivers_own = {}) {
  config.monitored.clear();
  for (int i = 0; i < tries_without_driver; ++i) {
    const TrialResult control = TrialContext::run_trial(config, [&](TrialContext& context) {
      context.driver() = {.environment =
                              driverless_environment(context.process_set().scratch() / "no-driver")};
      for (const auto& [name, value] : drivers_own) {
        if (!name.starts_with("OCL_ICD_")) context.driver().environment[name] = value;
      }
      companion.run_alone(context);
    });
    const auto& failure = control.trial.failure;
    // A launcher has no call in flight, and may crash when its ranks fail.
    if (!failure || failure->phase != like.phase) continue;
    if (failure->call != like.call && (like.call || like.phase != companion.phase)) continue;
    // At exit there is no call to tell two faults apart.
    const bool ends_alike = failure->signal == like.signal && failure->exit_status == like.exit_status;
    if (like.phase != Phase::exit || ends_alike) return failure;
  }
  return std::nullopt;
}

// Says whether it is the driver's library or its variables that make the companion library fail.
std::string driver_cause_of(const CompanionLibrary& companion, const TrialConfig& config,
                            const Failure& failure) {
  const Environment& variables = config.driver.driver.env;
  if (variables.empty() || !failure_without_driver(companion, config, failure, variables))
    return fmt::format("With no OpenCL driver visible, {} does not fail in that phase.", companion.name);
  const auto names = map_to_vector(variables, &Environment::value_type::first);
  return fmt::format(
      "The variables given to this driver ({}) make {} fail in that phase, even when the driver's library is "
      "not loaded.",
      join(names), companion.name);
}

// Skips lines without letters, because Open MPI draws a box around its error messages.
std::string first_line_in_brackets(const std::string& output) {
  for (const auto& line : split(output, '\n')) {
    if (std::ranges::any_of(line, [](unsigned char letter) { return std::isalpha(letter) != 0; }))
      return fmt::format(" ({})", trim(line));
  }
  return "";
}

// Both "libLLVM-15.so.1" and "libLLVM.so.18.1" give "libLLVM".
std::string family_of(const std::string& file) {
  std::string name = file.substr(0, file.find(".so"));
  const auto dash = name.rfind('-');
  if (dash != std::string::npos && name.find_first_of("0123456789", dash) == dash + 1) name.resize(dash);
  return name;
}

// Two copies of one library are the usual cause of such crashes, though many pairs are harmless.
std::vector<std::string> duplicate_libraries(const std::vector<std::string>& libraries) {
  std::map<std::string, std::vector<std::string>> families;
  for (const auto& path : libraries) families[family_of(fs::path(path).filename().string())].push_back(path);
  std::vector<std::string> duplicates;
  for (const auto& [name, copies] : families) {
    if (copies.size() > 1) duplicates.push_back(join(copies, " and "));
  }
  return duplicates;
}

}  // namespace

TrialResult run_trial_beside(const CompanionLibrary& companion, const TrialConfig& config,
                             const std::function<void(TrialContext&)>& body) {
  TrialResult result = TrialContext::run_trial(config, [&](TrialContext& context) {
    context.trace_libraries();
    body(context);
  });
  const Trial& trial = result.trial;
  // With no process to its name, the error is clrig's own.
  const bool own_error = trial.outcome == Outcome::harness_error && trial.processes.empty();
  if (!trial.failure || trial.outcome == Outcome::unsupported || own_error) return result;

  if (may_be_at_fault(companion, *trial.failure)) {
    if (const auto own = failure_without_driver(companion, config, *trial.failure)) {
      mark_unsupported(fmt::format("{} fails on this host with no OpenCL driver visible too: {}{}",
                                   companion.name, own->message, first_line_in_brackets(own->output)),
                       result);
      return result;
    }
    add_diagnosis(driver_cause_of(companion, config, *trial.failure), result);
  }
  if (const auto duplicates = duplicate_libraries(trial.libraries);
      !duplicates.empty() && trial.outcome == Outcome::crash)
    add_diagnosis(fmt::format("Loaded side by side: {}.", join(duplicates, "; ")), result);
  return result;
}

}  // namespace clrig
