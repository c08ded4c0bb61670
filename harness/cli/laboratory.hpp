// What `verify` and `bisect` share: contenders from drivers and stored runs, the run that their live trials
// go into, and the way that a verdict is given.
#pragma once

#include "harness/report/progress_line.hpp"
#include "harness/cli/run_request.hpp"
#include "harness/report/verdict_summary.hpp"
#include "harness/analysis/sequential/trial_source.hpp"
#include "harness/protocol/json.hpp"

namespace clrig {

// A driver's name, or one driver's side of a stored run.
using Entrant = std::variant<std::string, Run>;

class Laboratory {
 public:
  // Lists the drivers' devices, and writes nothing. Throws UsageError.
  Laboratory(const RunOptions& command, const char* purpose, std::vector<Entrant> entrants);
  Laboratory(const Laboratory&) = delete;
  Laboratory& operator=(const Laboratory&) = delete;
  ~Laboratory() = default;

  // If any entrant is stored, those of its cells that the plan asks for.
  [[nodiscard]] const std::vector<Subject>& subjects() const { return subjects_; }
  [[nodiscard]] const Manifest& manifest() const { return request_.run.manifest; }
  void print_subjects() const;

  // The cases of the plan that are no subject, since no stored run has them, in sentences.
  [[nodiscard]] const std::vector<std::string>& missing_cases() const { return missing_cases_; }
  // False if the entrant runs the user's program there, and nothing checks what the program computes.
  [[nodiscard]] bool checks_result(std::size_t entrant, const Subject& subject) const;

  // Starts the run, and calls `inquiry` with one contender for each entrant.
  void conduct(const std::function<void(std::vector<Contender>&)>& inquiry);

  // Which stored runs are incomplete, and what differs between two contenders besides the driver, in
  // sentences.
  [[nodiscard]] std::vector<std::string> caveats(std::size_t older, std::size_t newer) const;

  // Stores and prints the result, and writes the report. Throws if nothing could run.
  void publish(Json result, const Statement& statement) const;

 private:
  [[nodiscard]] bool asks_for(const Case& asked, const Case& stored) const;
  void take_stored_subjects(const Plan& asked);
  void add_subject(Subject subject);
  void adapt(Plan& plan);
  void make_live_cells();
  [[nodiscard]] Contender live_contender(const DriverRecord& driver);
  [[nodiscard]] const Run& run() const { return writer_ ? writer_->run() : request_.run; }

  RunOptions command_;
  std::vector<Entrant> entrants_;
  std::optional<Time> deadline_;
  Catalogue catalogue_ = Catalogue::load();
  RunRequest request_;
  std::vector<Subject> subjects_;
  std::vector<std::string> incomplete_runs_;
  std::vector<std::string> missing_cases_;
  std::unique_ptr<Bench> bench_;
  std::unique_ptr<RunWriter> writer_;
  std::unique_ptr<Sitter> sitter_;
  std::vector<Contender> contenders_;
};

}  // namespace clrig
