#include "harness/cli/gate.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/run.hpp"
#include "harness/gate/baseline.hpp"
#include "harness/gate/results_folder.hpp"
#include "harness/os/files.hpp"
#include "harness/output/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/report/comparison_text.hpp"
#include "harness/results/export.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

class Gate {
 public:
  explicit Gate(gate::Flags flags) : flags_(std::move(flags)) {}

  GateResult run() {
    attempt([&] {
      if (flags_.mistake) throw UsageError(*flags_.mistake);
      Descriptor lock;
      if (flags_.lock) {
        lock = open_file(flags_.baselines.value_or(""), O_RDONLY | O_DIRECTORY);
        gate::wait_for_lock(lock, flags_.baselines.value_or(""), print_line);
      }
      run_and_judge();
    });
    gate::write_summary(flags_.out, result_.status, notices_);
    return result_;
  }

 private:
  void record(Exit status) { result_.status = gravest(result_.status, status); }

  // An error in one step does not keep the others from finding a regression.
  void attempt(const std::function<void()>& step) try { step(); } catch (const std::exception& error) {
    print_error(error.what());
    record(status_of(error));
  }

  // For the log and the summary.
  void announce(const std::string& sentence) {
    print_line('\n' + sentence);
    notices_.push_back(sentence);
  }

  const gate::Baseline& baseline_of(const Run& run) {
    if (!baseline_) baseline_.emplace(flags_, run.manifest);
    return *baseline_;
  }

  // The gates, and the two comparisons of each, share the error rate.
  [[nodiscard]] CompareOptions options_for(const Run& run) const {
    CompareOptions options = options_;
    options.false_alarm_percent /= flags_.gates * (flags_.baselines && run.compares_drivers() ? 2 : 1);
    return options;
  }

  // While trials are being added.
  std::vector<Analysis> analyses_of(const Run& run) {
    std::vector<Analysis> analyses;
    if (run.compares_drivers()) analyses.push_back(compare({&run, 1}, options_for(run)));
    if (!flags_.baselines || flags_.mode == gate::BaselineMode::accept) return analyses;
    const gate::Baseline& baseline = baseline_of(run);
    if (!baseline.is_empty() && !baseline.damage()) analyses.push_back(baseline.judge(run, options_for(run)));
    return analyses;
  }

  void write_part(const gate::ResultFile& part, const Analysis& analysis, bool counts) const {
    const fs::path file = flags_.out / part.name;
    write_output(file.string() + ".md", to_markdown(analysis));
    write_output(file.string() + ".json", dump(encode(analysis), 2) + '\n');
    if (counts) write_output(file.string() + ".xml", to_junit(analysis, flags_.fail_on_inconclusive));
  }

  void run_and_judge() {
    const RunCommand command = parse_run_command(flags_.run_words);
    options_ = compare_options_of(command.margin, command.expect);
    const auto catalogue = Catalogue::load();
    const Judge judge = [&](const Run& so_far) { return analyses_of(so_far); };
    const auto run = make_run(command, catalogue, options_, judge, flags_.baselines.has_value());
    if (!run) throw std::runtime_error("clrig made no run");
    result_.is_unsupported = run->is_all_unsupported();

    write_output(flags_.out / "run.xml", to_junit(*run, options_.expectations));
    attempt([&] { record(conclude(*run, catalogue, options_for(*run), !command.no_report)); });
    if (run->compares_drivers()) {
      const Analysis analysis = compare({&*run, 1}, options_for(*run));
      write_part(gate::between_drivers, analysis, true);
      record(analysis.status(flags_.fail_on_inconclusive));
    }
    if (!flags_.baselines) return;
    const auto analysis = judge_against_baseline(*run);
    if (flags_.mode == gate::BaselineMode::check) return;
    if (result_.status == Exit::ok) {
      store(*run, analysis);
    } else {
      announce("This run did not pass, so the baseline is unchanged.");
    }
  }

  void report_new_cases(const gate::Baseline& baseline) {
    if (baseline.new_cases().empty() || baseline.damage()) return;
    write_output(flags_.out / gate::no_baseline_file, "");
    if (!baseline.is_empty()) {
      announce(fmt::format("Not compared, since the baseline has no run of it: {}.",
                           some_of(baseline.new_cases())));
      if (flags_.mode == gate::BaselineMode::check && baseline.has_replaced_case()) {
        announce(
            "That takes the place of a case which has a baseline, so it is not cleared. Run the gate in its "
            "update mode to start a baseline for it.");
        record(Exit::unable);
      }
      return;
    }
    result_.had_no_baseline = true;
    announce(fmt::format("NO BASELINE: {} has no earlier run of these cases here.{}", flags_.name,
                         flags_.mode == gate::BaselineMode::check
                             ? " Nothing was compared, so nothing is cleared. Run the gate "
                               "in its update mode to start one."
                             : ""));
    if (flags_.mode != gate::BaselineMode::check) return;
    result_.lacks_only_baseline = result_.status == Exit::ok;
    record(Exit::unable);
  }

  // Absent if it does not count.
  std::optional<Analysis> judge_against_baseline(const Run& run) {
    const gate::Baseline& baseline = baseline_of(run);
    const bool accepts = flags_.mode == gate::BaselineMode::accept;
    report_new_cases(baseline);
    if (baseline.is_empty() || (accepts && baseline.damage())) return std::nullopt;
    print_line(fmt::format("\n== {}", gate::against_baseline.title));
    Analysis analysis = baseline.judge(run, options_for(run));
    print_analysis(analysis);
    write_part(gate::against_baseline, analysis, !accepts);
    if (accepts) {
      announce("The run is to be accepted, so how it compares with the baseline does not count.");
      return std::nullopt;
    }
    const Exit status = analysis.status(flags_.fail_on_inconclusive);
    record(status);
    if (status != Exit::ok)
      announce(
          "If this change is intended, run the gate in its accept mode, which starts the baseline again.");
    return analysis;
  }

  void store(const Run& run, const std::optional<Analysis>& analysis) {
    const auto kept = baseline_of(run).add(run, analysis);
    announce(fmt::format("This run was kept. Runs in the baseline: {}.", kept.runs));
    const auto list = [&](const std::vector<fs::path>& paths, const char* what) {
      if (!paths.empty()) announce(fmt::format("{}: {}.", what, paths.size()));
      for (const fs::path& path : paths) print_line(path.string());
    };
    list(kept.users, "Runs that the gate did not store stay in the baseline until you move them");
    list(kept.unreadable, "Runs that could not be read no longer count, and are left for you to remove");
  }

  gate::Flags flags_;
  CompareOptions options_;
  std::optional<gate::Baseline> baseline_;
  std::vector<std::string> notices_;
  GateResult result_;
};

}  // namespace

GateResult run_gate(const Words& words) {
  gate::Flags flags = gate::read_flags(words);
  if (flags.help) {
    print_lines(gate::usage);
    return {};
  }
  // Before anything that can fail or wait long, so that no earlier job's results are published as this one's.
  const Descriptor lock = gate::claim_results(flags.out, print_line);
  copy_output_to(flags.out / gate::log_file);
  return Gate(std::move(flags)).run();
}

}  // namespace clrig
