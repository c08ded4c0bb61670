// The worker's part of the gl-interop scenario.
#include "benchmarks/probes/gl/interop_buffer.hpp"
#include "benchmarks/probes/gl/pipeline.hpp"
#include "benchmarks/probes/gl/screen.hpp"
#include "benchmarks/worker/probe.hpp"

namespace clrig {
namespace {

// Checked but not timed: drivers compile at a kernel's first launches.
constexpr std::uint32_t warmup_frames = 8;

GlContext open_gl(const ProbeCall& probe) {
  progress().enter(Phase::graphics);
  GlContext context =
      text_at(probe.order->axes, "display") == "glx" ? open_glx() : open_egl(probe.order->device);
  gl::find = context.find;
  probe.note({{"gl_renderer", gl::text(GL_RENDERER)}, {"gl_version", gl::text(GL_VERSION)}});
  return context;
}

const InteropPath& path_of(const Axes& axes) {
  const std::string& name = text_at(axes, "path");
  if (name == "host-copy") return host_copy;
  return name == "gl-sharing" ? gl_sharing : external_memory;
}

class Loop {
 public:
  Loop(const Axes& axes, const InteropSetup& setup, const Pictures& pictures, Screen& screen)
      : finish_around_acquire_(flag_at(axes, "finish_around_acquire")),
        screen_(&screen),
        session_(setup.device),
        pipeline_(session_, pictures, flag_at(axes, "extra_flushes")),
        interop_buffer_(path_of(axes).open(setup, session_)) {}

  // Returns once OpenGL has checked them all.
  Seconds run(std::uint32_t first, std::uint32_t end) {
    const Time began = Clock::now();
    for (std::uint32_t frame = first; frame < end; ++frame) {
      const Time started = Clock::now();
      show(frame);
      // The first frame is checked at once, so that a nonzero count of frames shows that the path can work.
      if (frame == 0) screen_->drain();
      worker_page().latency.add(Clock::now() - started);
      progress_page().completed = frame + 1;
    }
    screen_->drain();
    return Clock::now() - began;
  }

  void close() {
    cl::call(CL(clFinish), session_.queue());
    gl::call(GL(glFinish));
    interop_buffer_->close();
  }

 private:
  void show(std::uint32_t frame) {
    pipeline_.compute(frame);
    interop_buffer_->leave_gl();
    if (finish_around_acquire_) cl::call(CL(clFinish), session_.queue());
    const Buffer& target = interop_buffer_->acquire();
    if (finish_around_acquire_) finish_after_acquire();
    pipeline_.flush_if_asked();
    pipeline_.present(frame, target);
    interop_buffer_->release();
    cl::call(CL(clFlush), session_.queue());
    screen_->show(interop_buffer_->enter_gl(), frame);
  }

  // A frame then has up to three calls of clFinish. This one has its own name, since which one hangs is the
  // result.
  void finish_after_acquire() {
    cl::call(cl::Function("clFinish(after-acquire)", clFinish), session_.queue());
  }

  bool finish_around_acquire_;
  Screen* screen_;
  Session session_;
  FramePipeline pipeline_;
  std::unique_ptr<InteropBuffer> interop_buffer_;
};

double frames_per_second(Loop&& loop, std::uint32_t frames) {
  const std::uint32_t untimed = std::min(warmup_frames, frames / 2);
  progress().enter(Phase::warmup);
  loop.run(0, untimed);
  progress().enter(Phase::measure);
  worker_page().latency = {};
  const Seconds took = loop.run(untimed, frames);
  progress().enter(Phase::teardown);
  loop.close();
  return (frames - untimed) / took.count();
}

Metrics interoperate(const ProbeCall& probe) {
  const Axes& axes = probe.order->axes;
  const auto find_opencl_device = [&] { return find_device(probe.order->pin, probe.order->device, {}); };
  const Pictures pictures(static_cast<int>(integer_at(axes, "side")));

  std::optional<FoundDevice> device;
  if (text_at(axes, "order") == "cl-first") device = find_opencl_device();
  const GlContext gl = open_gl(probe);
  Screen screen(pictures);
  InteropSetup setup{device ? *device : find_opencl_device(), &gl, pictures.bytes(),
                     text_at(axes, "sync") == "event", probe.note};
  progress().enter(Phase::device);
  setup.device.properties = path_of(axes).check_support(setup);

  const double rate = frames_per_second(Loop(axes, setup, pictures, screen),
                                        static_cast<std::uint32_t>(integer_at(axes, "frames")));
  cl::check_releases();
  progress().enter(Phase::graphics);
  gl.close();
  return {{"throughput", rate}};
}

// Does what interoperate() does in the graphics phase, without OpenCL.
Metrics draw_alone(const ProbeCall& probe) {
  const Axes& axes = probe.order->axes;
  const Pictures pictures(static_cast<int>(integer_at(axes, "side")));
  const GlContext gl = open_gl(probe);
  const Screen screen(pictures);
  if (&path_of(axes) == &external_memory)
    try_external_memory_in_gl(pictures.bytes(), text_at(axes, "sync") == "event");
  gl.close();
  return {};
}

const RegisterProbe with_opencl("gl-interop", interoperate);
const RegisterProbe without_opencl("gl-alone", draw_alone);

}  // namespace
}  // namespace clrig
