#include "harness/scenarios/cohabitant.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "harness/protocol/words.hpp"
#include "harness/scenarios/evidence.hpp"
#include "harness/support/text.hpp"

namespace clrig {
namespace {

// So that a library which fails only now and then is not cleared by luck.
constexpr int tries_alone = 3;

// Before its first order a worker is loading the library, and after its last it runs the exit handlers.
bool may_be_at_fault(const Cohabitant& cohabitant, const Failure& failure) {
  return failure.phase == cohabitant.phase || failure.phase == Phase::start || failure.phase == Phase::exit;
}

std::optional<Failure> failure_alone(const Cohabitant& cohabitant, Setting setting, const Failure& like,
                                     const Environment& drivers_own = {}) {
  setting.monitored.clear();
  for (int i = 0; i < tries_alone; ++i) {
    const Recording control = Stage::perform(setting, [&](Stage& stage) {
      stage.driver() = {.environment = driverless_environment(stage.crew().scratch() / "no-driver")};
      for (const auto& [name, value] : drivers_own) {
        if (!name.starts_with("OCL_ICD_")) stage.driver().environment[name] = value;
      }
      cohabitant.play_alone(stage);
    });
    const auto& failure = control.trial.failure;
    // A launcher has no call in flight, and may crash when its ranks fail.
    if (!failure || failure->phase != like.phase) continue;
    if (failure->call != like.call && (like.call || like.phase != cohabitant.phase)) continue;
    // At exit there is no call to tell two faults apart.
    const bool ends_alike = failure->signal == like.signal && failure->exit_status == like.exit_status;
    if (like.phase != Phase::exit || ends_alike) return failure;
  }
  return std::nullopt;
}

// A driver is its library and its variables, and either can break another library.
std::string what_it_takes(const Cohabitant& cohabitant, const Setting& setting, const Failure& failure) {
  const Environment& variables = setting.driver.driver.env;
  if (variables.empty() || !failure_alone(cohabitant, setting, failure, variables))
    return fmt::format("With no OpenCL driver visible, {} does not fail there.", cohabitant.name);
  std::vector<std::string> names;
  for (const auto& variable : variables) names.push_back(variable.first);
  return fmt::format("The variables given to this driver ({}) make {} fail there, even without its library.",
                     join(names), cohabitant.name);
}

// Open MPI draws a box round its complaints.
std::string first_words(const std::string& output) {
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
std::vector<std::string> twins_among(const std::vector<std::string>& libraries) {
  std::map<std::string, std::vector<std::string>> families;
  for (const auto& path : libraries) families[family_of(fs::path(path).filename())].push_back(path);
  std::vector<std::string> twins;
  for (const auto& [name, copies] : families) {
    if (copies.size() > 1) twins.push_back(join(copies, " and "));
  }
  return twins;
}

}  // namespace

Recording perform_beside(const Cohabitant& cohabitant, const Setting& setting,
                         const std::function<void(Stage&)>& play) {
  Recording recording = Stage::perform(setting, [&](Stage& stage) {
    stage.trace_libraries();
    play(stage);
  });
  const Trial& trial = recording.trial;
  // With no process to its name, the error is clrig's own.
  const bool own_error = trial.outcome == Outcome::harness_error && trial.processes.empty();
  if (!trial.failure || trial.outcome == Outcome::unsupported || own_error) return recording;

  if (may_be_at_fault(cohabitant, *trial.failure)) {
    if (const auto own = failure_alone(cohabitant, setting, *trial.failure)) {
      excuse(fmt::format("{} fails here with no OpenCL driver visible too: {}{}", cohabitant.name,
                         own->message, first_words(own->output)),
             recording);
      return recording;
    }
    add_diagnosis(what_it_takes(cohabitant, setting, *trial.failure), recording);
  }
  if (const auto twins = twins_among(trial.libraries); !twins.empty() && trial.outcome == Outcome::crash)
    add_diagnosis(fmt::format("Loaded side by side: {}.", join(twins, "; ")), recording);
  return recording;
}

}  // namespace clrig
