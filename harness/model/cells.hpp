// Groups trials by cell, and summarises the trials of one cell.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "harness/model/trial.hpp"

namespace clrig {

// False for the records of listing devices, warm-ups and health checks.
bool belongs_to_cell(const Trial& record);
// The failure's signature, or empty if the trial did not fail.
std::string signature_in(const Trial& trial);
bool has_signature_starting(const Trial& trial, const std::string& start);
// Whether the host ran out of resources before the trial reached the limit that it was asked to test. Such a
// pass is no evidence that a fault is gone.
bool was_cut_short(const Trial& trial);

std::vector<std::string> device_ids_of(const Trial& trial);
// How many processes held the device at once in a `ceiling` trial that failed, and so has no metrics.
int processes_held(const Trial& failed);

struct CellTrials {
  // Never empty.
  std::vector<const Trial*> trials;

  [[nodiscard]] const Trial& first() const { return *trials.front(); }
  [[nodiscard]] std::size_t count(Outcome outcome) const;
  [[nodiscard]] std::size_t failures() const;
  // The number of trials that passed or failed. Other outcomes say nothing about the driver.
  [[nodiscard]] std::size_t passed_or_failed() const { return failures() + count(Outcome::pass); }
  [[nodiscard]] bool is_emulated() const { return std::ranges::any_of(trials, &Trial::emulated); }
  // The number of failures with each signature.
  [[nodiscard]] std::map<std::string, std::size_t> signatures() const;
  // The metric's values in the trials that passed.
  [[nodiscard]] std::vector<double> values(std::string_view metric) const;
  // Whether any value of the metric is only a lower bound.
  [[nodiscard]] bool is_bounded(std::string_view metric) const;
  // The most common value of each of the trials' facts.
  [[nodiscard]] std::map<std::string, std::string> facts() const;
  // Each different result, code and resource: its first observation, and how many trials had it.
  [[nodiscard]] std::vector<std::pair<Observation, int>> observations() const;

  // "cpu", or "cpu+cpu.1" for a cell over several devices.
  [[nodiscard]] std::string device_ids() const;
  // "H100", or "2 x H100".
  [[nodiscard]] std::string models() const;
  // "contention workload=fma processes=4 on cpu".
  [[nodiscard]] std::string title() const;
};

// The cells are sorted by scenario, workload, device and axes, and then by driver.
std::vector<CellTrials> group_by_cell(const std::vector<const Trial*>& trials);

}  // namespace clrig
