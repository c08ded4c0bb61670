#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig::fork_scenario {
namespace {

void play(Stage& stage) {
  const bool has_worked = text_at(stage.axes(), "after") == "kernel";
  Worker& parent =
      stage.start_idle(stage.setting().worker, stage.setting().devices.front().id, {.role = "parent"});
  if (has_worked) {
    stage.prepare(parent);
    stage.await<Ready>(parent);
  } else {
    stage.probe({&parent}, "reach");
  }

  Worker& child = stage.start_child(parent);
  // Ordered now, so that the parent is tried even if the child's failure ends the play.
  if (has_worked) {
    parent.process->tell(Step{});
  } else if (text_at(stage.axes(), "after") == "context") {
    stage.start_probe(parent, "use-held-context");
  } else {
    stage.prepare(parent);
  }

  if (text_at(stage.axes(), "child") == "opencl") {
    stage.prepare(child);
    stage.await<Ready>(child);
  }
  stage.finish({&child});
  stage.finish({&parent});
}

Recording direct(const Setting& setting) {
  Recording recording = Stage::perform(setting, play);
  for (const ProcessRecord& process : recording.trial.processes) {
    const bool works = process.outcome == Outcome::pass;
    recording.trial.facts[process.role] = works ? "works" : name_of(process.outcome);
  }
  const Facts& facts = recording.trial.facts;
  if (facts.contains("child") && facts.contains("parent") && facts.at("child") != "works")
    add_diagnosis(facts.at("parent") == "works" ? "It is the child that fails; the parent still works."
                                                : "Both parent and child fail.",
                  recording);
  else if (facts.contains("child"))
    add_diagnosis("It is the parent that fails, after the fork.", recording);
  return checked_against_control(std::move(recording), setting, "a fork");
}

Scenario describe() {
  return {
      .name = "fork",
      .help = "Whether OpenCL works in a forked child, and still works in its parent",
      .axes = {choice_axis(
                   "after", {"device", "nothing", "platform", "context", "kernel"},
                   "How far the parent has got: listed devices or platforms, made a context, run kernels"),
               choice_axis("child", {"opencl", "exit"},
                           "Checked work in a context of its own and then _exit(), or only exit(), which "
                           "runs the driver's handlers")},
      .claims = {relied_on(
          "The specification does not speak of fork, and POSIX promises the child of a threaded process "
          "almost nothing. Process pools and pre-forking servers do it all the same.")},
      .columns = {{"parent", "parent"}, {"child", "child"}},
      .estimate = [](const Axes&) { return Seconds(1); },
      .direct = direct,
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::fork_scenario
