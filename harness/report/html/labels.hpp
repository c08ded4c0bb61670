// What the page calls a run's drivers and devices. With many hosts, the devices of a model are shown as one.
#pragma once

#include <set>

#include "harness/analysis/compare/hosts.hpp"

namespace clrig::report {

class Labels {
 public:
  // `number` counts from 1, and is 0 where no other run has to be told from this one.
  Labels(const Run& run, std::size_t number);

  [[nodiscard]] bool by_model() const { return hosts_ > most_hosts_shown; }
  [[nodiscard]] bool several_hosts() const { return hosts_ > 1; }

  // The name of the trial's line in a chart.
  [[nodiscard]] std::string series(const Trial& trial) const;
  // The driver's name for a sentence, always with its version.
  [[nodiscard]] std::string driver(const Trial& trial) const;
  [[nodiscard]] std::string host(const Trial& trial) const { return by_model() ? "all nodes" : trial.host; }
  [[nodiscard]] DeviceName device(const Trial& trial) const;

 private:
  [[nodiscard]] std::string qualified(std::string text, const Trial& trial) const;

  std::size_t number_;
  std::size_t hosts_;
  std::map<std::string, std::set<std::pair<std::string_view, std::string_view>>> devices_;
  std::map<std::string, std::set<std::string_view>> versions_;
  std::map<std::string, std::set<bool>> planted_;
};

// "nvidia 580.178.04", "rusticl-22 (22.3.6)", or just "pocl-7.1", whose name ends with its version.
std::string with_version(const std::string& name, const std::string& version);

}  // namespace clrig::report
