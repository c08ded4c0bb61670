// One sitting of a run: the trials that it still lacks, one at a time.
#pragma once

#include "harness/drivers/device_lock.hpp"
#include "harness/plan/cells.hpp"
#include "harness/results/writer.hpp"
#include "harness/runner/health.hpp"

namespace clrig {

// Told of a sitting as it goes.
class Audience {
 public:
  Audience() = default;
  Audience(const Audience&) = delete;
  Audience& operator=(const Audience&) = delete;
  virtual ~Audience() = default;

  // The time left is unknown if results decide what is run next.
  virtual void starting(const Turn& turn, std::optional<Seconds> time_left) = 0;
  // Trials and incidents alike.
  virtual void recorded(const Trial& record) = 0;
  virtual void remark(const std::string& sentence) = 0;
};

// The trials that the run lacks and this bench can run, in order.
std::vector<Turn> turns_left(const Run& run, const Bench& bench);
Seconds estimate(const std::vector<Turn>& turns, const Catalogue& catalogue);

// Throws UsageError if trials made here and now would not be like those that the run has.
void check_resumable(const Run& run, const Bench& bench, const Catalogue& catalogue);

class Sitter {
 public:
  // Waits for the run's devices, and keeps other clrigs off them while it lives. Records the sitting, and the
  // drivers that failed to list their devices.
  Sitter(RunWriter& writer, const Bench& bench, const Catalogue& catalogue, Audience& audience);

  // For other clrigs. It spends none of a budget.
  [[nodiscard]] Clock::duration waited() const { return waited_; }

  // Runs all the trials that are planned and missing, but for the first so many of each cell in
  // `made_elsewhere`. False if a wedged device left some undone.
  bool finish_plan(const std::map<std::string, int>& made_elsewhere = {});

  // That trial of one of the run's cells, which is planned and run now unless the run has it. Ask for a
  // cell's trials in order, from 0. Absent if its device is wedged or not here.
  std::optional<Trial> trial(const Cell& cell, int number);

 private:
  void take(const Turn& turn, std::optional<Seconds> time_left);

  RunWriter* writer_;
  const Bench* bench_;
  const Catalogue* catalogue_;
  Audience* audience_;
  Time asked_ = Clock::now();
  Lease lease_;
  Clock::duration waited_ = Clock::now() - asked_;
  Health health_;
};

}  // namespace clrig
