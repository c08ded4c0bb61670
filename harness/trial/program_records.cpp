#include "harness/trial/program_records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "harness/masking/secrets.hpp"
#include "harness/model/test_results.hpp"
#include "harness/os/files.hpp"
#include "harness/os/shared_memory.hpp"
#include "harness/protocol/user_program.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/trial/junit_reader.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr std::size_t most_results_mib = 512;

// Reads the tests of all files. Returns what is wrong with the results, if anything is.
std::optional<std::string> read_tests(const fs::path& scratch, const std::string& pattern,
                                      TrialResult& result) {
  const auto files = files_matching(scratch, pattern);
  if (files.empty()) return fmt::format("the program left no file {} in {}", pattern, scratch_placeholder);
  std::vector<TestRecord> tests;
  std::optional<std::string> problem;
  std::uintmax_t bytes = 0;
  for (std::size_t number = 0; const fs::path& file : files) {
    bytes += fs::file_size(file);
    if (bytes > most_results_mib << 20U)
      throw std::runtime_error(
          fmt::format("the JUnit results are over the limit of {} MiB", most_results_mib));
    const std::string xml = read_input(file);
    result.evidence[files.size() == 1 ? "junit.xml" : fmt::format("junit-{}.xml", number++)] =
        masked_xml(xml);
    try {
      std::ranges::move(read_junit(xml), std::back_inserter(tests));
    } catch (const std::invalid_argument& error) {
      problem =
          fmt::format("the results file {} {}", file.lexically_relative(scratch).string(), error.what());
    }
  }
  if (problem) return problem;
  if (tests.empty()) return fmt::format("the results in {} have no test", pattern);
  merge_repeated_tests(tests);
  result.trial.tests = std::move(tests);
  return std::nullopt;
}

// Whether failed tests would explain the trial's outcome. A runner's status says only that some failed, and
// errors are to be expected in a test that fails.
bool is_explained_by_tests(const Trial& trial) {
  const Failure failure = trial.failure.value_or(Failure{});
  // A suite that never reached OpenCL has not tested the driver.
  if (trial.failure && failure.phase == Phase::start) return false;
  return trial.outcome == Outcome::pass || failure.check == exit_status_check ||
         failure.check == gave_up_check || (trial.outcome == Outcome::api_error && !failure.signal);
}

}  // namespace

void record_kernels_and_builds(const ProgramFolder& folder, TrialResult& result) {
  if (!fs::exists(folder.activity())) return;
  const auto activity = open_shared<ProgramActivity>(folder.activity());
  Trial& trial = result.trial;
  for (const KernelEntry& kernel : activity->kernels) {
    if (kernel.launches > 0) trial.kernels.push_back({stored_text(kernel.name), kernel.launches});
  }
  std::ranges::sort(trial.kernels, {}, &KernelRecord::name);
  if (activity->other_launches > 0) trial.kernels.push_back({"(other kernels)", activity->other_launches});

  const std::size_t listed = std::min<std::size_t>(activity->build_count, activity->builds.size());
  for (const BuildEntry& entry : std::span(activity->builds).first(listed)) {
    BuildRecord& build = trial.builds.emplace_back(
        BuildRecord{stored_text(entry.call), masking::masked(stored_text(entry.options))});
    if (!entry.has_returned) continue;
    build.code = entry.code;
    build.seconds = entry.seconds;
  }
  if (listed < activity->build_count)
    trial.warnings.push_back(fmt::format("only the program's first {} builds are listed", listed));
  for (const fs::path& file : files_matching(folder.builds(), "build-*"))
    result.evidence[file.filename().string()] = masking::masked(read_input(file));
}

void record_tests(const ProgramFolder& folder, const std::string& pattern, TrialResult& result) {
  Trial& trial = result.trial;
  const std::string output = lookup_or(result.evidence, "output.txt");
  const auto fail = [&](Outcome outcome, const char* check, std::string message) {
    record_outcome({outcome, {.phase = Phase::verify, .check = check, .message = std::move(message)}}, output,
                   result);
  };
  if (const auto problem = read_tests(folder.scratch(), pattern, result)) {
    if (trial.outcome == Outcome::pass) {
      fail(Outcome::wrong_result, "junit", *problem);
    } else {
      add_diagnosis(fmt::format("No test was judged: {}.", *problem), result);
    }
    return;
  }
  std::vector<std::string> failed;
  for (const TestRecord& test : trial.tests) {
    if (test.outcome == TestOutcome::fail) failed.push_back(test.name);
  }
  if (!failed.empty() && is_explained_by_tests(trial)) {
    fail(Outcome::wrong_result, failed_tests_check,
         fmt::format("{} of {} failed: {}", failed.size(), counted(trial.tests.size(), "test"),
                     some_names(failed)));
    if (trial.failure) trial.failure->signature = signature_of_tests(failed);
  } else if (trial.outcome == Outcome::pass &&
             std::ranges::count(trial.tests, TestOutcome::pass, &TestRecord::outcome) == 0) {
    fail(Outcome::unsupported, "junit", "the suite skipped all its tests");
  }
}

}  // namespace clrig
