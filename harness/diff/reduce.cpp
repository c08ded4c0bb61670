#include "harness/diff/reduce.hpp"

#include "harness/os/environment.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

// These only remove text. The passes that rewrite expressions would bring in undefined behaviour that
// Oclgrind cannot see, such as signed overflow.
constexpr const char* cvise_passes = R"({
  "first": [{"pass": "comments"}, {"pass": "blank"}],
  "main": [{"pass": "lines", "arg": "None"}, {"pass": "balanced", "arg": "curly"}, {"pass": "balanced", "arg": "curly-only"}],
  "last": [{"pass": "blank"}]
})";

// C-Vise runs this for each variant. It hands the variant to clrig, and waits for the verdict.
constexpr const char* interestingness_test = R"(#!/bin/sh
mailbox=$(dirname "$0")/mailbox
cp kernel.cl "$mailbox/partial-$$" && mv "$mailbox/partial-$$" "$mailbox/$$.cl" || exit
while [ -e "$mailbox/$$.cl" ]; do sleep 0.01; done
rm "$mailbox/$$.interesting"
)";

std::size_t line_count(const std::string& text) {
  return split(trim(text), '\n').size();
}

class Reducer {
 public:
  Reducer(const DriverPair& pair, Oclgrind& oclgrind, const KernelFinding& finding)
      : pair_(&pair),
        oclgrind_(&oclgrind),
        finding_(&finding),
        launch_(pair.store->launch(finding.record)),
        program_(pair.store->program(launch_.program)),
        best_(pair.store->get(program_.units.front().text)) {}

  [[nodiscard]] const std::string& best() const { return best_; }

  [[nodiscard]] trace::TracedLaunch launch_with(const std::string& source,
                                                const char* more_options = "") const {
    trace::TracedProgram program = program_;
    program.units.front().text = pair_->store->put(source);
    program.units.front().options += more_options;
    trace::TracedLaunch launch = launch_;
    launch.program = pair_->store->put(program);
    return launch;
  }

  // Returns why C-Vise stopped early, if it did.
  std::optional<std::string> run(Seconds budget) {
    ProcessSet processes;
    const fs::path folder = processes.scratch();
    const fs::path mailbox = folder / "mailbox";
    fs::create_directory(mailbox);
    write_file(folder / "kernel.cl", best_);
    write_file(folder / "passes.json", cvise_passes);
    replace_file(folder / "test.sh", interestingness_test, fs::perms::owner_all);
    Environment variables = own_environment();
    variables["TMPDIR"] = folder;
    const ChildProcess& cvise =
        processes.start({{find_cvise(), "--n", "1", "--tidy", "--skip-key-off", "--timeout", "600",
                          "--pass-group-file", "passes.json", folder / "test.sh", "kernel.cl"},
                         variables,
                         false,
                         {.folder = folder}});
    const Time deadline = Clock::now() + ticks(budget);
    while (!processes.wait_until([&] { return cvise.is_done(); },
                                 Clock::now() + std::chrono::milliseconds(10))) {
      if (Clock::now() > deadline) return "its time ran out; --budget gives it more";
      for (const fs::path& variant : files_matching(mailbox, "*.cl")) {
        if (is_interesting(read_input(variant)))
          write_file(fs::path(variant).replace_extension(".interesting"), "");
        fs::remove(variant);
      }
    }
    return cvise.failed() ? std::optional("it failed: " + split(trim(cvise.output()), '\n').back())
                          : std::nullopt;
  }

 private:
  bool is_interesting(const std::string& source) {
    const auto [known, is_new] = verdicts_.try_emplace(trace::chunk_id_of(source));
    if (is_new) known->second = has_fault(source);
    if (known->second && source.size() < best_.size()) best_ = source;
    return known->second;
  }

  // Oclgrind comes first: it is the quickest, and a variant that never ends must not reach a GPU.
  [[nodiscard]] bool has_fault(const std::string& source) const {
    const trace::ChunkStore& store = *pair_->store;
    const auto simulated =
        oclgrind_
            ->check(store,
                    store.put(launch_with(
                        source, " -Wuninitialized -Wreturn-type -Werror=uninitialized -Werror=return-type")),
                    pair_->index->traits, *finding_)
            .launch;
    if (!simulated) return false;
    trace::TracedLaunch launch = launch_with(source);
    launch.memories = store.launch(*simulated).memories;
    const trace::ChunkId record = store.put(launch);
    if (!pair_->shows_fault(*finding_, record, pair_->run_on_bad(record))) return false;
    const Replayed on_good = replay_one(*pair_->good, store, trace::ReplayMode::run, record);
    return on_good.has_run() && !pair_->shows_fault(*finding_, record, on_good);
  }

  const DriverPair* pair_;
  Oclgrind* oclgrind_;
  const KernelFinding* finding_;
  trace::TracedLaunch launch_;
  trace::TracedProgram program_;
  std::string best_;
  std::map<trace::ChunkId, bool> verdicts_;
};

}  // namespace

fs::path find_cvise() {
  const auto found = find_programs("cvise");
  if (found.empty()) throw UsageError("--reduce needs C-Vise, and there is no cvise on PATH (Debian: cvise)");
  return found.front();
}

void reduce_source(const DriverPair& pair, Oclgrind& oclgrind, Seconds budget, KernelFinding& finding) {
  if (pair.store->program(pair.store->launch(finding.record).program).units.front().kind !=
      trace::UnitKind::source)
    return;
  // A variant may have no kind of race that the original has not.
  const auto is_clean = [&](bool counts_equal_writes) {
    oclgrind.count_equal_writes(counts_equal_writes);
    return oclgrind.check(*pair.store, finding.record, pair.index->traits, finding).launch.has_value();
  };
  if (!is_clean(true) && !is_clean(false)) {
    finding.notes.emplace_back(
        "The source was not reduced, since that takes a launch that Oclgrind can check.");
    return;
  }
  Reducer reducer(pair, oclgrind, finding);
  const std::string original = reducer.best();
  pair.on_note(fmt::format("Reducing its {} with C-Vise, for up to {}", counted(line_count(original), "line"),
                           duration_text(budget)));
  const auto stop = reducer.run(budget);
  oclgrind.count_equal_writes(false);
  const bool is_reduced =
      reducer.best() != original && adopt_if_faulty(pair, reducer.launch_with(reducer.best()), finding);
  finding.notes.push_back((is_reduced
                               ? fmt::format("C-Vise reduced the source from {} to {}", line_count(original),
                                             counted(line_count(reducer.best()), "line"))
                               : "C-Vise found no shorter source with the fault") +
                          (stop ? ", before " + *stop : "") + '.');
}

}  // namespace clrig::diff
