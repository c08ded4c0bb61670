#include "harness/gate/gate.hpp"

#include <fmt/format.h>

#include "harness/analysis/compare/hosts.hpp"
#include "harness/gate/baseline.hpp"
#include "harness/gate/results_folder.hpp"
#include "harness/os/files.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/comparison_text.hpp"
#include "harness/report/run_summary.hpp"
#include "harness/results/export.hpp"

namespace clrig::gate {
namespace {

void print_paragraph(const std::string& text) {
  print_document({.blocks = {Document::Blank{}, RichText(text)}});
}

class Gate {
 public:
  explicit Gate(Flags flags) : flags_(std::move(flags)) {}

  GateResult run(const RunParser& parse_run) {
    attempt([&] {
      if (flags_.usage_error) throw UsageError(*flags_.usage_error);
      Descriptor lock;
      if (flags_.lock) {
        lock = open_folder(flags_.baselines.value_or(""));
        wait_for_lock(lock, flags_.baselines.value_or(""));
      }
      run_and_judge(parse_run(flags_.run_words));
    });
    write_summary(flags_.out, result_.status, notices_);
    print_paragraph(fmt::format("The gate {}. Summary: {}",
                                result_.status == Exit::ok
                                    ? "passed"
                                    : fmt::format("failed with status {}", static_cast<int>(result_.status)),
                                (flags_.out / summary_file).string()));
    return result_;
  }

 private:
  void record(Exit status) { result_.status = most_severe(result_.status, status); }

  // An error in one step does not keep the others from finding a regression.
  void attempt(const std::function<void()>& step) try { step(); } catch (const std::exception& error) {
    print_error(error.what());
    record(status_of(error));
  }

  // Prints the sentence, and puts it at the top of summary.md.
  void announce(const std::string& sentence) {
    print_paragraph(sentence);
    notices_.push_back(sentence);
  }

  const Baseline& baseline_of(const Run& run) {
    if (!baseline_) baseline_.emplace(flags_, run.manifest);
    return *baseline_;
  }

  // Divides the false-alarm rate among the --gates gates, and between the two comparisons of this one.
  [[nodiscard]] CompareOptions options_for(const Run& run) const {
    CompareOptions options = options_;
    options.false_alarm_percent /= flags_.gates * (flags_.baselines && run.compares_drivers() ? 2 : 1);
    return options;
  }

  // The comparisons that decide whether the run needs more trials.
  std::vector<Analysis> analyses_of(const Run& run) {
    std::vector<Analysis> analyses;
    if (run.compares_drivers()) analyses.push_back(compare({&run, 1}, options_for(run)));
    if (!flags_.baselines || flags_.mode == BaselineMode::accept) return analyses;
    const Baseline& baseline = baseline_of(run);
    if (!baseline.is_empty() && !baseline.read_error())
      analyses.push_back(baseline.judge(run, options_for(run)));
    return analyses;
  }

  void write_comparison(const ResultFile& target, const Analysis& analysis, bool with_junit) const {
    const fs::path file = flags_.out / target.name;
    const Document document = document_of(analysis, flags_.fail_on_inconclusive);
    write_output(file.string() + ".md", as_markdown(pull_request_summary(analysis)));
    write_output(file.string() + ".json", as_json(document));
    if (with_junit) write_output(file.string() + ".xml", as_junit(document));
  }

  void run_and_judge(const ParsedRun& command) {
    options_ = command.options;
    const auto catalogue = Catalogue::load();
    const Judge judge = [&](const Run& so_far) { return analyses_of(so_far); };
    const auto run = command.make(catalogue, judge, flags_.baselines.has_value());
    if (!run) throw std::runtime_error("clrig made no run");
    result_.is_unsupported = run->is_all_unsupported();

    write_output(flags_.out / "run.xml", to_junit(*run, options_.expectations));
    attempt([&] { record(conclude_run(*run, catalogue, options_for(*run), command.with_report)); });
    if (run->compares_drivers()) {
      const Analysis analysis = compare({&*run, 1}, options_for(*run));
      write_comparison(between_drivers, analysis, true);
      record(analysis.status(flags_.fail_on_inconclusive));
    }
    if (!flags_.baselines) return;
    const auto analysis = judge_against_baseline(*run);
    if (flags_.mode == BaselineMode::check) return;
    if (result_.status == Exit::ok) {
      store(*run, analysis);
    } else {
      announce(flags_.mode == BaselineMode::accept
                   ? "Not accepted: this run by itself did not pass, so the baseline is unchanged. Fix what "
                     "is reported above, or name known failures with --expect."
                   : "This run did not pass, so the baseline is unchanged.");
    }
  }

  void report_new_cases(const Baseline& baseline) {
    if (baseline.new_cases().empty() || baseline.read_error()) return;
    write_output(flags_.out / no_baseline_file, "");
    if (!baseline.is_empty()) {
      announce(fmt::format("Not compared, since the baseline has no run of it: {}.",
                           some_of(baseline.new_cases())));
      if (flags_.mode == BaselineMode::check && baseline.has_replaced_case()) {
        announce(
            "The new case takes the place of a case which has a baseline, so it is not cleared. Run the gate "
            "in its update mode to start a baseline for it.");
        record(Exit::unable);
      }
      return;
    }
    result_.had_no_baseline = true;
    announce(fmt::format("NO BASELINE: {} has no earlier run of these cases here.{}", flags_.name,
                         flags_.mode == BaselineMode::check
                             ? " Nothing was compared, so nothing is cleared. Run the gate "
                               "in its update mode to start one."
                             : ""));
    if (flags_.mode != BaselineMode::check) return;
    result_.lacks_only_baseline = result_.status == Exit::ok;
    record(Exit::unable);
  }

  // Returns nothing if there is no baseline, or if the run is being accepted.
  std::optional<Analysis> judge_against_baseline(const Run& run) {
    const Baseline& baseline = baseline_of(run);
    const bool accepts = flags_.mode == BaselineMode::accept;
    report_new_cases(baseline);
    if (baseline.is_empty() || (accepts && baseline.read_error())) return std::nullopt;
    print_paragraph(fmt::format("== {}", against_baseline.title));
    Analysis analysis = baseline.judge(run, options_for(run));
    print_document(document_of(analysis));
    write_comparison(against_baseline, analysis, !accepts);
    if (accepts) {
      announce("In accept mode, the comparison with the baseline does not count.");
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

  Flags flags_;
  CompareOptions options_;
  std::optional<Baseline> baseline_;
  std::vector<std::string> notices_;
  GateResult result_;
};

}  // namespace

GateResult run_gate(const Words& words, const RunParser& parse_run) {
  Flags flags = read_flags(words);
  if (flags.help) {
    print_document({.blocks = {Document::Verbatim{usage}}});
    return {};
  }
  // This comes before anything that can fail or wait long, so that an earlier job's results are never
  // published as this job's.
  const Descriptor lock = claim_results(flags.out);
  copy_output_to(flags.out / log_file);
  return Gate(std::move(flags)).run(parse_run);
}

}  // namespace clrig::gate
