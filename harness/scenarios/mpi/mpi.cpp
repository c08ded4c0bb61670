// Does OpenCL still work in a process that is linked to MPI, whichever is initialised first?
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "harness/scenarios/mpi/mpi_installations.hpp"
#include "harness/trial/common_window.hpp"
#include "harness/trial/companion_library.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig::mpi_scenario {
namespace {

// The ranks of one job. With mpi=none they are plain workers, and with order=link-only MPI is never
// initialised.
class Job {
 public:
  explicit Job(TrialContext& context) : context_(&context) {
    const std::string& name = text_at(context.axes(), "mpi");
    const std::string& device = context.device();
    const auto count = static_cast<std::size_t>(integer_at(context.axes(), "ranks"));
    if (name == "none") {
      while (ranks_.size() < count) ranks_.push_back(&context.start_idle(plain_worker(), device));
      return;
    }
    const auto mpi = find_mpi(name);
    if (!mpi) context.unsupported("clrig was built without {}; see docs/install.md", name);
    confine_mpi(context.driver().environment, context.process_set().scratch());
    if (count == 1) {
      // Open MPI starts a daemon for a process that has no launcher, and the driver may crash in that.
      ranks_ = {&context.start_idle(mpi->worker, device, {.role = "rank", .traces_descendants = true})};
    } else {
      if (!fs::exists(mpi->launcher)) context.unsupported("there is no launcher " + mpi->launcher.string());
      ranks_ = context.start_ranks({mpi->launcher.string(), "-n", std::to_string(count)}, mpi->worker, device,
                                   count);
      launcher_ = ranks_.back();
      ranks_.pop_back();
    }
    context.probe(ranks_, "mpi-version");
    uses_mpi_ = text_at(context.axes(), "order") != "link-only";
  }

  [[nodiscard]] const Workers& ranks() const { return ranks_; }

  void initialise() {
    if (!uses_mpi_) return;
    const auto answers = context_->probe(ranks_, "mpi-init");
    std::set<double> numbers;
    for (std::size_t i = 0; i < ranks_.size(); ++i) {
      ranks_[i]->metrics["mpi_init_s"] = answers[i].at("mpi_init_s");
      if (answers[i].at("size") == count()) numbers.insert(answers[i].at("rank"));
    }
    // This happens if the launcher belongs to another MPI: each process then runs as a job of one rank.
    if (numbers.size() != ranks_.size()) {
      context_->violation("mpi-world",
                          fmt::format("the {} processes did not become one job in MPI_COMM_WORLD; the "
                                      "launcher may belong to another MPI",
                                      ranks_.size()),
                          {.phase = Phase::mpi, .call = "MPI_Init"});
    }
  }

  // Each rank must arrive at the sum of the steps that the ranks reported one by one.
  void reduce_and_finalise(double steps) {
    if (!uses_mpi_) return;
    for (const Metrics& sum : context_->probe(ranks_, "mpi-reduce")) {
      if (sum.at("ranks") == count() && std::abs(sum.at("steps") - steps) <= 1e-9 * steps) continue;
      context_->violation("mpi-reduction",
                          fmt::format("the reduction gave {} steps from {} ranks, not {} from {}",
                                      sum.at("steps"), sum.at("ranks"), steps, count()),
                          {.phase = Phase::mpi, .call = "MPI_Allreduce"});
    }
    context_->probe(ranks_, "mpi-finalize");
  }

  void end() {
    context_->finish(ranks_);
    if (launcher_ != nullptr) context_->finish({launcher_});
  }

 private:
  [[nodiscard]] double count() const { return static_cast<double>(ranks_.size()); }

  TrialContext* context_;
  Workers ranks_;
  Worker* launcher_ = nullptr;
  bool uses_mpi_ = false;
};

void run(TrialContext& context) {
  if (context.config().worker != plain_worker() || context.config().command)
    context.unsupported("{} is not linked into the MPI workers", context.config().workload->name);
  const bool mpi_first = text_at(context.axes(), "order") == "mpi-first";
  const Seconds window(number_at(context.axes(), "seconds"));

  Job job(context);
  if (mpi_first) job.initialise();
  for (const Worker* rank : job.ranks()) context.prepare(*rank);
  measure_together(context, job.ranks(), window, [&] {
    if (!mpi_first) job.initialise();
  });
  job.reduce_and_finalise(context.trial().metrics.at("throughput") * window.count());
  // MPI_Finalize unloads plug-ins, and may unload a library that the driver still needs.
  context.step(job.ranks());
  job.end();
}

void run_without_opencl(TrialContext& context) {
  Job job(context);
  job.initialise();
  job.reduce_and_finalise(0);
  job.end();
}

TrialResult run_with_diagnosis(const TrialConfig& config) {
  const std::string& name = text_at(config.axes, "mpi");
  if (name == "none")
    return TrialContext::run_trial(config, [](TrialContext& context) {
      context.trace_libraries();
      run(context);
    });
  return run_trial_beside({name, Phase::mpi, run_without_opencl}, config, run);
}

Scenario describe() {
  auto installations = mpi_names();
  installations.emplace_back("none");
  auto metrics = window_metrics();
  metrics.push_back({"mpi_init_s", "s", Better::lower, "Time in MPI_Init; not part of startup_s"});
  return {
      .name = "mpi",
      .help = "The same checked work in processes linked to each MPI, and to none",
      .axes = {workload_axis("fma"),
               choice_axis("mpi", installations, "The MPI that the workers are linked to"),
               choice_axis("order", {"mpi-first", "cl-first", "link-only"},
                           "MPI_Init before the first OpenCL call, after the first kernels, or never"),
               integer_axis("ranks", 1, {1, 256},
                            "The number of ranks. One starts directly, and more under the MPI's launcher"),
               number_axis("seconds", 1, {0.01, 86400}, "Length of the window")},
      .claims = {relied_on(
          "The specification does not cover other libraries in the process, or of several processes.")},
      .metrics = metrics,
      .columns = {{"throughput", "steps/s"}, {"mpi_init_s", "MPI_Init s"}, {"startup_s", "start s"}},
      .report = {.title_axes = {"mpi"},
                 .length_axes = {"seconds"},
                 .value_order = {{"mpi", {"none", "openmpi", "mpich"}}},
                 .sections = {{.title = "MPI",
                               .about = "The same checked work in processes linked to each MPI, and to none.",
                               .rows = {"mpi", "order", "ranks"},
                               .metric = "throughput",
                               .unit = "steps/s",
                               .facts = {"mpi_version"}}}},
      .estimate =
          [](const Axes& axes) {
            return Seconds(number_at(axes, "seconds") + 0.5 + (0.15 * number_at(axes, "ranks")));
          },
      .run_with_diagnosis = run_with_diagnosis,
      .conclusion = {.question = "Does linking to MPI break OpenCL?",
                     .if_passed = "every rank got correct results",
                     .next_if_passed = "if your program still fails, compare its MPI and libraries with "
                                       "those that the trials recorded",
                     .next_if_failed =
                         "use an MPI and an order of initialisation that passed, if there is one"},
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::mpi_scenario
