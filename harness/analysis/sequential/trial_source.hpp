// A version of a driver whose trials are drawn one at a time, as an inquiry needs them. Whether they are run,
// read from a stored run or simulated is the source's business.
#pragma once

#include <deque>
#include <functional>
#include <variant>

#include "harness/model/cells.hpp"
#include "harness/model/plan.hpp"

namespace clrig {

// A cell, less its driver.
struct TestedCell {
  Case what;
  std::vector<DeviceName> devices;
  // Where it was first seen. An id such as "gpu" names one device only on one host.
  std::string host;

  [[nodiscard]] std::string title() const;
  static void fields(auto& self, auto&& field) {
    Case::fields(self.what, field);
    field("devices", self.devices);
  }
};

struct Identity {
  DriverName driver;
  // The stored run that its trials come from.
  std::optional<std::string> run;
  bool emulated = false;

  // "pocl-6.0 (6.0)", "nvidia (580.1) in before".
  [[nodiscard]] std::string label() const;
  static void fields(auto& self, auto&& field) {
    DriverName::fields(self.driver, field);
    field("run", self.run);
    field("emulated", self.emulated);
  }
};

class TrialSource {
 public:
  // A subject's trial of that number, or why there is none. Subjects go by their position.
  using Source = std::function<std::variant<Trial, std::string>(std::size_t subject, int number)>;
  // Its failures so far in listing devices, warm-ups and health checks.
  using Incidents = std::function<std::vector<Trial>()>;

  TrialSource(Identity identity, Source source, Incidents incidents = {})
      : identity_(std::move(identity)), source_(std::move(source)), incidents_(std::move(incidents)) {}
  // What has been drawn points into it.
  TrialSource(const TrialSource&) = delete;
  TrialSource& operator=(const TrialSource&) = delete;
  TrialSource(TrialSource&&) noexcept = default;
  TrialSource& operator=(TrialSource&&) noexcept = default;
  ~TrialSource() = default;

  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] bool is_stored() const { return identity_.run.has_value(); }
  [[nodiscard]] std::vector<Trial> incidents() const {
    return incidents_ ? incidents_() : std::vector<Trial>{};
  }

  // The next trial that says something about the driver. Null if there will be no more.
  const Trial* draw(std::size_t subject);
  // All that have been drawn, which may be none. A stored trial source's are all drawn at once.
  const CellTrials& drawn(std::size_t subject);
  // Why there will be no more. Empty while there may be.
  const std::string& stop_reason(std::size_t subject) { return records_[subject].stop_reason; }
  // Over all subjects.
  [[nodiscard]] std::vector<const Trial*> all_drawn() const;

 private:
  struct Record {
    CellTrials telling;
    int asked = 0;
    int errors = 0;
    std::string stop_reason;
  };

  Identity identity_;
  Source source_;
  Incidents incidents_;
  std::deque<Trial> trials_;
  std::map<std::size_t, Record> records_;
};

}  // namespace clrig
