// Reads run folders, and names the files in them.
#pragma once

#include "harness/model/run.hpp"

namespace clrig {

inline constexpr const char* manifest_file = "run.json";
inline constexpr const char* journal_file = "trials.jsonl";
inline constexpr const char* evidence_folder = "evidence";
inline constexpr const char* report_file = "report.html";
inline constexpr const char* verdict_file = "verdict.json";

// Whether writing to this file could destroy results.
inline bool is_part_of_run(const fs::path& file) {
  return file.filename() == manifest_file || file.filename() == journal_file ||
         file.filename() == verdict_file;
}

// How much of each trial to keep, since a fleet's trials would fill the memory. All of it is
// validated anyway.
enum class Detail : std::uint8_t {
  all,
  // Without `processes`, `libraries` and the metrics of `devices`.
  outline,
  // Like `outline`, and also without the metrics that no verdict uses.
  judged,
};

// Throws UsageError, naming the file and line. A last line that was cut short is not a trial, and is left
// out.
Run read_run(const fs::path& folder, Detail detail = Detail::all);
// Like read_run(), but keeps commands as they are stored, so that new trials get the same names as the old.
Run read_run_to_resume(const fs::path& folder, Detail detail = Detail::all);
// Refuses a run that is given twice, since its trials would count twice.
std::vector<Run> read_runs(const std::vector<std::string>& folders, Detail detail = Detail::all);

// The folder that a record names as its evidence. Absent unless it lies in the run's own evidence folder.
std::optional<fs::path> evidence_in(const fs::path& run, const std::string& relative);

// The stacks in a trial's evidence, if any. Reads nothing outside the run, whatever the record says.
std::string read_stacks(const Run& run, const Trial& trial);

}  // namespace clrig
