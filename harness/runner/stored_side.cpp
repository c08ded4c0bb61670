#include "harness/runner/stored_side.hpp"

#include <algorithm>
#include <utility>

#include "harness/results/reader.hpp"
#include "harness/util/containers.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

bool is_run(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / manifest_file, ignored);
}

std::pair<std::string, std::optional<std::string>> folder_and_driver(const std::string& word) {
  const auto at = word.rfind('@');
  if (is_run(word) || at == std::string::npos) return {word, std::nullopt};
  return {word.substr(0, at), word.substr(at + 1)};
}

void keep_driver(const std::string& driver, Run& run) {
  const auto is_another = [&](const Trial& trial) { return trial.driver.name != driver; };
  run.manifest.plan.drivers = {driver};
  // The trials count as evidence here, whichever command made them.
  run.manifest.purpose.reset();
  std::erase_if(run.trials, is_another);
  std::erase_if(run.manifest.cells, [&](const Cell& cell) { return cell.driver != driver; });
  for (Sitting& sitting : run.manifest.sittings) {
    std::erase_if(sitting.incidents, is_another);
    std::erase_if(sitting.drivers, [&](const DriverRecord& record) { return record.name != driver; });
  }
}

}  // namespace

bool names_a_run(const std::string& word) {
  return is_run(folder_and_driver(word).first);
}

Run read_side(const std::string& word, const char* flag) {
  const auto [folder, named] = folder_and_driver(word);
  Run run = read_run(folder);
  auto drivers = run.manifest.plan.drivers;
  if (named && !contains(drivers, *named))
    throw UsageError(R"({}: {} has no driver "{}"; {})", flag, folder, *named, suggestion(*named, drivers));
  // Drivers that were merely found may have had none of the chosen devices.
  if (drivers.size() > 1) std::erase_if(drivers, [&](const auto& driver) { return !run.has_cells(driver); });
  if (!named && drivers.size() != 1) {
    throw UsageError("{0}: {1} has trials of {2}; write {1}@DRIVER, with one of: {3}", flag, folder,
                     counted(drivers.size(), "driver"), join(run.manifest.plan.drivers));
  }
  keep_driver(named ? *named : drivers[0], run);
  return run;
}

TestedCell tested_cell_of(const CellTrials& cell) {
  TestedCell subject{{cell.first().scenario, cell.first().axes}, {}, cell.first().host};
  for (const auto& device : cell.first().devices) subject.devices.push_back(device.name);
  return subject;
}

std::optional<std::size_t> find_like(const TestedCell& wanted, const std::vector<TestedCell>& among) {
  std::optional<std::size_t> alike;
  for (std::size_t i = 0; i < among.size(); ++i) {
    const auto& [what, devices, host] = among[i];
    // A stored subject has its command's name among its axes, but not the command.
    if (what.scenario != wanted.what.scenario || what.axes != wanted.what.axes) continue;
    const bool same_ids = std::ranges::equal(devices, wanted.devices, {}, &DeviceName::id, &DeviceName::id);
    if (devices == wanted.devices || (same_ids && host == wanted.host)) return i;
    if (!alike && std::ranges::equal(devices, wanted.devices, {}, &DeviceName::model, &DeviceName::model))
      alike = i;
  }
  return alike;
}

std::vector<Trial> incidents_of(const Run& run, const std::string& driver) {
  std::vector<Trial> found;
  for (const Trial* record : run.records()) {
    if (record->driver.name == driver && !belongs_to_cell(*record)) found.push_back(*record);
  }
  return found;
}

TrialSource stored_trial_source(const Run& side, const std::vector<TestedCell>& subjects) {
  const auto cells = group_by_cell(side.cell_trials());
  std::vector<TestedCell> own;
  std::ranges::transform(cells, std::back_inserter(own), tested_cell_of);
  // Every stored cell is used, even one from another host or another device of the same model.
  std::vector<std::vector<const Trial*>> trials(subjects.size());
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    if (const auto subject = find_like(own[cell], subjects))
      std::ranges::copy(cells[cell].trials, std::back_inserter(trials[*subject]));
  }
  for (std::size_t subject = 0; subject < subjects.size(); ++subject) {
    if (const auto cell = find_like(subjects[subject], own); cell && trials[subject].empty())
      trials[subject] = cells[*cell].trials;
  }
  Identity identity{{side.manifest.plan.drivers[0]}, side.path.string()};
  if (!cells.empty()) identity.driver = cells[0].first().driver;

  const auto source = [trials](std::size_t subject, int number) -> std::variant<Trial, std::string> {
    if (trials[subject].empty()) return "the run has no trials of that cell on that model of device";
    if (std::cmp_greater_equal(number, trials[subject].size())) return "the run has no more trials";
    return *trials[subject][static_cast<std::size_t>(number)];
  };
  return {identity, source, [&side] { return incidents_of(side, side.manifest.plan.drivers[0]); }};
}

}  // namespace clrig
