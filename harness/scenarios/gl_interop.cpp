// Does every frame that OpenCL computes reach OpenGL intact, by each way of sharing it?
#include <fmt/format.h>

#include <array>

#include "harness/trial/common_window.hpp"
#include "harness/trial/companion_library.hpp"
#include "harness/trial/control.hpp"
#include "harness/trial/evidence.hpp"
#include "harness/trial/scenario.hpp"

namespace clrig::gl_interop_scenario {
namespace {

// The frame loop is in benchmarks/probes/gl.
Worker& start(TrialContext& context) {
  const fs::path program = plain_worker().replace_filename("clrig-worker-gl");
  if (!fs::exists(program)) context.unsupported("clrig was built without OpenGL; see docs/install.md");
  return context.start_idle(program, context.device());
}

void run(TrialContext& context) {
  Trial& trial = context.trial();
  if (text_at(context.axes(), "enforce") == "emulated") {
    trial.emulated = true;
    context.driver() = context.driver().with_layer();
    context.driver().environment.emplace(sharing_variable, "1");
  }
  // Both libraries bring a compiler, and they clash only if both have something to compile.
  use_cold_caches(context);
  trial.completed = Completed{"frame"};

  Worker& worker = start(context);
  worker.metrics = context.probe({&worker}, "gl-interop").front();
  add_latency(worker.process->worker_page().latency, worker.metrics);
  trial.metrics = worker.metrics;
}

void run_without_opencl(TrialContext& context) {
  context.probe({&start(context)}, "gl-alone");
}

// If the device does not list the extension, a failure before the first good frame only means `unsupported`.
void mark_unlisted_unsupported(TrialResult& result) {
  const Trial& trial = result.trial;
  const auto extension = trial.facts.find(unlisted_fact);
  if (extension == trial.facts.end() || !trial.failure || trial.outcome == Outcome::harness_error) return;
  constexpr std::array trying{Phase::device, Phase::context, Phase::build, Phase::setup, Phase::warmup};
  if (!contains(trying, trial.failure->phase) || trial.completed.value_or(Completed{}).count > 0) return;
  mark_unsupported(
      fmt::format("the device lacks {}; tried anyway: {}", extension->second, trial.failure->message),
      result);
}

TrialResult run_with_diagnosis(const TrialConfig& config) {
  TrialResult result = run_trial_beside({"OpenGL", Phase::graphics, run_without_opencl}, config, run);
  mark_unlisted_unsupported(result);
  return result;
}

// Only the gl-sharing path can be emulated.
Axes normalize_axes(Axes axes) {
  if (text_at(axes, "path") != "gl-sharing") axes["enforce"] = std::string("real");
  return axes;
}

Scenario describe() {
  return {
      .name = "gl-interop",
      .help = "Frames that OpenCL computes and OpenGL reads, with every pixel checked by OpenGL",
      .axes = {choice_axis(
                   "path", {"host-copy", "gl-sharing", "external-memory"},
                   "How a frame gets to OpenGL: through the host, cl_khr_gl_sharing, or memory from Vulkan"),
               choice_axis(
                   "sync", {"finish", "event"},
                   "How each waits for the other: glFinish and clFinish, or events, fences and semaphores"),
               choice_axis("order", {"gl-first", "cl-first"}, "Which of the two is loaded first"),
               integer_axis("frames", 2000, {2, 1e9}, "Frames in a trial"),
               choice_axis("enforce", {"real", "emulated"},
                           "Whether gl-sharing is the driver's own, or clrig's layer imitates it by copying"),
               choice_axis("display", {"egl", "glx"}, "Headless, or on the X server in DISPLAY"),
               integer_axis("side", 512, {1, 8192}, "Width and height of a frame, in pixels of four bytes"),
               boolean_axis("extra_flushes", false, "clFlush after every command, not once a frame"),
               boolean_axis("finish_around_acquire", false, "clFinish before and after the acquire")},
      .claims = {relied_on("The specification does not cover other libraries in the process.", "path",
                           {"host-copy"}),
                 promised(
                     "The extension that the device offers defines how a frame is shared and synchronised.")},
      .metrics = step_metrics(),
      .columns = {{"throughput", "frames/s"}, {"latency_p50_ms", "p50 ms"}, {"latency_p99_ms", "p99 ms"}},
      .report = {.title_axes = {"path"},
                 .length_axes = {"frames"},
                 .sections = {{.title = "OpenGL interop",
                               .about = "Frames that OpenCL computes and OpenGL reads and checks.",
                               .rows = {"path", "enforce", "display", "order", "sync", "extra_flushes",
                                        "finish_around_acquire"},
                               .metric = "throughput",
                               .unit = "frames/s",
                               .facts = {"gl_renderer", "gl_version", unlisted_fact}}}},
      .normalize_axes = normalize_axes,
      .estimate = [](const Axes& axes) { return Seconds(1 + (number_at(axes, "frames") / 1000)); },
      .run_with_diagnosis = run_with_diagnosis,
      .conclusion =
          {.question = "Does OpenCL hang or fail beside OpenGL?",
           .if_passed = "every frame was correct",
           .next_if_passed =
               "a rare hang needs more frames, so raise them with --set frames=N on the host that hangs",
           .next_if_failed = "use a path and sync that passed, if there is one"},
  };
}

const RegisterScenario registration(describe);

}  // namespace
}  // namespace clrig::gl_interop_scenario
