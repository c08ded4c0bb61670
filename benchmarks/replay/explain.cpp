#include "benchmarks/replay/explain.hpp"

#include "benchmarks/replay/experiments.hpp"
#include "benchmarks/replay/prepared_launch.hpp"
#include "harness/util/words.hpp"

namespace clrig::replay {
namespace {

using trace::Differences;
using trace::Evidence;

class Explainer {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): verdicts must repeat
  Explainer(Replayer& replayer, LayoutFinder& layouts, const trace::TracedLaunch& launch,
            const Suspicion& suspicion)
      : replayer_(&replayer),
        layouts_(&layouts),
        launch_(&launch),
        suspicion_(&suspicion),
        program_(replayer.store().program(launch.program)),
        source_(trace::all_source_of(program_, replayer.store())),
        inputs_(replayer.inputs_of(launch)),
        expected_(replayer.results_of(launch)) {}

  trace::Explanation explain() {
    for (std::size_t i = 0; i < expected_.size(); ++i) {
      if (expected_[i] != suspicion_->found[i])
        open_.try_emplace(i, inputs_[i], expected_[i], suspicion_->found[i],
                          layouts_->of_memory(*launch_, i, expected_[i]));
    }
    for (auto& [memory, differences] : open_) {
      if (has_option("-cl-denorms-are-zero") || has_relaxed_math(program_)) differences.ignore_flushed();
      if (differences.has_other_payload() && !doubt_)
        doubt_ = title_of(memory) + " has NaNs whose payloads differ";
    }
    try_experiments();
    if (is_settled()) return {.doubt = doubt_};

    const auto& [memory, differences] = *open_.begin();
    const auto& image = launch_->memories[memory].image;
    return {differences.mismatch(memory, image ? image->region[0] : 0)};
  }

 private:
  // Each step returns at once if nothing is left to explain, so the cheap and likely ones come first.
  void try_experiments() {
    close_with_doubt("varied between replays on the recording driver",
                     [&](std::size_t memory, const Differences&) {
                       return contains(suspicion_->varying_arguments, launch_->argument_of(memory));
                     });
    if (is_settled()) return;
    base_ = run({});
    if (suspicion_->is_on_reference) allow_order(expected_, "varies between runs on the good driver");
    const auto is_repeated = [&](const auto& entry) {
      return base_[entry.first] == suspicion_->found[entry.first];
    };
    // If the suspect contradicts itself, any experiment on it would seem to move the results.
    if (!may_depend_on_order() && !std::ranges::all_of(open_, is_repeated)) return;
    if (!suspicion_->is_intermittent) try_rounding();
    if (may_depend_on_order()) try_order();
    if (suspicion_->is_on_reference) try_driver_choices();
    if (suspicion_->is_intermittent) return;
    try_unwritten_memory();
    try_thresholds();
    try_device_differences();
    try_undefined_results();
  }

  [[nodiscard]] bool may_depend_on_order() const {
    return suspicion_->is_on_reference || contains(source_, "atom_") || contains(source_, "atomic_");
  }

  [[nodiscard]] std::string title_of(std::size_t memory) const {
    return trace::argument_title(*launch_, launch_->argument_of(memory));
  }

  [[nodiscard]] bool has_option(const char* option) const {
    return std::ranges::any_of(program_.units,
                               [&](const auto& unit) { return contains(unit.options, option); });
  }

  bool is_settled() {
    std::erase_if(open_, [](const auto& entry) { return entry.second.empty(); });
    return open_.empty();
  }

  // Empty if the edited program does not build or run.
  Memories run(const ProgramEdit& edit, const trace::TracedLaunch& launch, const Memories& inputs) {
    if (edit == ProgramEdit{} && &launch == launch_)
      return PreparedLaunch(*replayer_, launch, replayer_->program(launch.program)).run(inputs);
    cl_program program = replayer_->edited_program(launch.program, edit);
    try {
      return program != nullptr ? PreparedLaunch(*replayer_, launch, program).run(inputs) : Memories{};
    } catch (const WorkFailed&) {
      return {};
    }
  }
  Memories run(const ProgramEdit& edit) { return run(edit, *launch_, inputs_); }

  Memories run_perturbed(int ulps) {
    trace::TracedLaunch launch = *launch_;
    Memories inputs = inputs_;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      perturb(inputs[i], layouts_->of_memory(launch, i, inputs[i]), ulps, random_);
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      auto& value = launch.arguments[i].value;
      const auto layout = value.empty() ? std::nullopt : layouts_->of_argument(launch, i);
      if (!layout) continue;
      std::string bytes(value.begin(), value.end());
      perturb(bytes, *layout, ulps, random_);
      value.assign(bytes.begin(), bytes.end());
    }
    return run({}, launch, inputs);
  }

  // Calls `experiment` only if something is left to explain.
  void allow_rounding(Evidence evidence, const auto& experiment) {
    if (is_settled()) return;
    const Memories other = experiment();
    if (other.empty()) return;
    for (auto& [memory, differences] : open_) differences.allow(base_[memory], other[memory], evidence);
  }

  // Gives up on judging the memories for which `applies` holds. The reason completes "argument 0 ...".
  void close_with_doubt(const std::string& reason, const auto& applies) {
    is_settled();
    for (auto entry = open_.begin(); entry != open_.end();) {
      const bool closes = applies(entry->first, entry->second);
      if (closes && !doubt_) doubt_ = title_of(entry->first) + ' ' + reason;
      entry = closes ? open_.erase(entry) : std::next(entry);
    }
  }

  // For a run that did the same operations as the base, though perhaps in another order.
  void allow_order(const Memories& other, const std::string& reason) {
    if (other.empty()) return;
    close_with_doubt(reason, [&](std::size_t memory, Differences& differences) {
      return differences.allow(base_[memory], other[memory], Evidence::order);
    });
  }

  void try_rounding() {
    const bool is_relaxed = has_relaxed_math(program_);
    // These need no build.
    for (int round = 0; round < 6; ++round)
      allow_rounding(Evidence::coarse_rounding, [&] { return run_perturbed(2); });
    const ProgramEdit fine = other_rounding(source_, is_relaxed, false);
    const ProgramEdit coarse = other_rounding(source_, is_relaxed, true);
    allow_rounding(Evidence::rounding, [&] { return run(fine); });
    if (coarse != fine) allow_rounding(Evidence::coarse_rounding, [&] { return run(coarse); });
    // Relaxed math divides by multiplying, which shows the integers that a division's last bit decides.
    const auto has_integers = [&](const auto& entry) { return entry.second.has_integers(); };
    if (is_relaxed || std::ranges::any_of(open_, has_integers)) {
      allow_rounding(is_relaxed ? Evidence::coarse_rounding : Evidence::integer_rounding,
                     [&] { return run({.toggles_relaxed_math = true}); });
    }
  }

  void try_order() {
    for (int round = 0; round < 3 && !is_settled(); ++round) allow_order(run({}), "varies between runs");
    const bool is_uniform =
        launch_->local.empty() || std::ranges::equal(launch_->global, launch_->local,
                                                     [](auto all, auto group) { return all % group == 0; });
    // The macros do not reach the ids of sub-groups, or linear ids.
    if (is_settled() || !is_uniform || contains(source_, "_linear_id") || contains(source_, "get_sub_group"))
      return;
    allow_order(run(reversed_order(replayer_->device().is_cpu)),
                "changes too when the kernel is rebuilt to run its work-items in reverse order");
  }

  void try_unwritten_memory() {
    if (is_settled() || std::ranges::none_of(inputs_, has_unwritten)) return;
    Memories inputs = inputs_;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      refill_unwritten(inputs[i], layouts_->of_memory(*launch_, i, inputs[i]));
    const Memories other = run({}, *launch_, inputs);
    close_with_doubt("depends on memory that the program never wrote",
                     [&](std::size_t memory, Differences& differences) {
                       differences.ignore_changed(base_[memory], other[memory]);
                       return differences.empty();
                     });
  }

  void try_driver_choices() {
    if (!is_settled() && launch_->local.empty()) {
      trace::TracedLaunch launch = *launch_;
      launch.local.assign(launch.global.size(), 1);
      allow_order(run({}, launch, inputs_),
                  "depends on the work-group size, which the program leaves to the driver");
    }
    if (!contains(source_, "local ") &&
        !contains(launch_->arguments, trace::ArgumentKind::local, &trace::TracedArgument::kind))
      return;
    for (const std::uint32_t word : {1U, 0U}) {
      if (is_settled()) return;
      fill_local_memory(*replayer_, word);
      allow_order(run({}), "depends on local memory that the kernel never wrote");
    }
  }

  // A comparison or a conversion turns the last bit of its operand into a large difference.
  void try_thresholds() {
    constexpr const char* reason = "changes greatly with the last bits of rounding";
    close_with_doubt(reason, [](std::size_t, const Differences& differences) {
      return differences.are_as_many_as_flipped();
    });
    for (int round = 0; round < 4 && !is_settled(); ++round) {
      const Memories other = run_perturbed(32);
      if (other.empty()) return;
      close_with_doubt(reason, [&](std::size_t memory, Differences& differences) {
        differences.ignore_flipped(base_[memory], other[memory]);
        return differences.empty();
      });
    }
  }

  void try_device_differences() {
    if (is_settled()) return;
    if (replayer_->has_other_kind_of_device() && contains(source_, "sub_group"))
      close_with_doubt("may depend on the size of the device's sub-groups",
                       [](std::size_t, const Differences&) { return true; });
    const auto edit = replayer_->other_devices_extensions(source_);
    if (!edit || is_settled()) return;
    const Memories other = run(*edit);
    close_with_doubt("depends on an extension that only one of the devices has",
                     [&](std::size_t memory, const Differences&) {
                       return other.empty() || other[memory] != base_[memory];
                     });
  }

  // OpenCL leaves these results open.
  void try_undefined_results() {
    if (replayer_->has_other_kind_of_device() || contains(source_, "native_") || contains(source_, "half_")) {
      close_with_doubt("has denormals that one driver may flush to zero",
                       [](std::size_t, Differences& differences) {
                         differences.ignore_flushed();
                         return differences.empty();
                       });
    }
    if (is_settled()) return;
    if (has_option("-cl-fast-relaxed-math") || has_option("-cl-finite-math-only")) {
      constexpr const char* reason = "may depend on a NaN or an infinity, which the build options rule out";
      const bool is_finite = are_finite(inputs_) && are_finite(expected_);
      close_with_doubt(reason, [&](std::size_t, const Differences&) { return !is_finite; });
      if (contains(source_, "isnan") || contains(source_, "isinf") || contains(source_, "isfinite"))
        close_if_changed(assuming_finite(), reason);
    }
    if (contains(source_, "mul24") || contains(source_, "mad24"))
      close_if_changed(operands_of_24_bits(), "depends on mul24 or mad24 with operands of over 24 bits");
  }

  void close_if_changed(const ProgramEdit& edit, const char* reason) {
    const Memories other = is_settled() ? Memories{} : run(edit);
    close_with_doubt(reason, [&](std::size_t memory, const Differences&) {
      return !other.empty() && other[memory] != base_[memory];
    });
  }

  bool are_finite(const Memories& memories) {
    for (std::size_t i = 0; i < memories.size(); ++i) {
      const trace::ElementLayout layout = layouts_->of_memory(*launch_, i, memories[i]);
      if (!trace::Values(memories[i], layout).are_all_finite()) return false;
    }
    return true;
  }

  Replayer* replayer_;
  LayoutFinder* layouts_;
  const trace::TracedLaunch* launch_;
  const Suspicion* suspicion_;
  trace::TracedProgram program_;
  std::string source_;
  Memories inputs_;
  Memories expected_;
  // This driver's results for the launch as it is.
  Memories base_;
  // By memory.
  std::map<std::size_t, Differences> open_;
  std::optional<std::string> doubt_;
  std::minstd_rand random_;
};

}  // namespace

trace::Explanation explain(Replayer& replayer, LayoutFinder& layouts, const trace::TracedLaunch& launch,
                           const Suspicion& suspicion) {
  return Explainer(replayer, layouts, launch, suspicion).explain();
}

}  // namespace clrig::replay
