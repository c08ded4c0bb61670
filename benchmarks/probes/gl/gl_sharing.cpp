// cl_khr_gl_sharing: OpenCL borrows OpenGL's buffer.
#include <CL/cl_gl.h>
#include <fmt/format.h>

#include <deque>

#include "benchmarks/probes/gl/interop_buffer.hpp"
#include "harness/protocol/opencl_names.hpp"

namespace clrig {
namespace {

class GlSharing : public InteropBuffer {
 public:
  GlSharing(const InteropSetup& setup, const Session& session)
      : platform_(setup.device.platform),
        context_(session.context()),
        queue_(session.queue()),
        by_event_(setup.by_event),
        gl_takes_events_(has_extension(gl::extensions(), "GL_ARB_cl_event")),
        in_gl_(gl::make_pixel_buffer(setup.bytes, nullptr)) {
    gl::call(GL(glFinish));
    shared_ = cl::create(CL(clCreateFromGLBuffer), context_, cl_mem_flags{CL_MEM_WRITE_ONLY}, in_gl_);
  }

  void leave_gl() override {
    if (!by_event_) {
      gl::call(GL(glFinish));
      return;
    }
    // A fence must outlive the command that waits for it. Screen has already checked the frames of older
    // fences.
    if (fences_.size() == kept_fences) drop_oldest_fence();
    GLsync fence = gl::call(GL(glFenceSync), GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl::call(GL(glFlush));
    fences_.push_back(
        {fence, cl::create(CL_EXTENSION(platform_, clCreateEventFromGLsyncKHR), context_, fence)});
  }

  const Buffer& acquire() override {
    cl_mem buffer = shared_.get();
    cl_event drawn = by_event_ ? fences_.back().event.get() : nullptr;
    cl::call(CL(clEnqueueAcquireGLObjects), queue_, 1U, &buffer, by_event_ ? 1U : 0U,
             by_event_ ? &drawn : nullptr, nullptr);
    return shared_;
  }

  void release() override {
    cl_mem buffer = shared_.get();
    cl_event event = nullptr;
    cl::call(CL(clEnqueueReleaseGLObjects), queue_, 1U, &buffer, 0U, nullptr, by_event_ ? &event : nullptr);
    released_.reset(event);
  }

  GLuint enter_gl() override {
    if (!by_event_) {
      cl::call(CL(clFinish), queue_);
    } else if (gl_takes_events_) {
      GLsync written = gl::call(GL(glCreateSyncFromCLeventARB), context_, released_.get(), 0);
      gl::call(GL(glWaitSync), written, 0, GL_TIMEOUT_IGNORED);
      gl::call(GL(glDeleteSync), written);
    } else {
      await_event(released_.get(), "clEnqueueReleaseGLObjects");
    }
    return in_gl_;
  }

  void close() override {
    while (!fences_.empty()) drop_oldest_fence();
  }

 private:
  static constexpr std::size_t kept_fences = 8;

  struct Fence {
    GLsync sync;
    cl::Handle<cl_event> event;
  };

  void drop_oldest_fence() {
    fences_.front().event.reset();
    gl::call(GL(glDeleteSync), fences_.front().sync);
    fences_.pop_front();
  }

  cl_platform_id platform_;
  cl_context context_;
  cl_command_queue queue_;
  bool by_event_;
  bool gl_takes_events_;
  GLuint in_gl_;
  Buffer shared_;
  std::deque<Fence> fences_;
  cl::Handle<cl_event> released_;
};

std::string code_text(cl_int code) {
  return fmt::format("{} ({})", code, error_name(code).value_or("not a standard code"));
}

std::vector<cl_context_properties> check_sharing_support(const InteropSetup& setup) {
  const std::string extensions = extensions_of(setup.device);
  const bool listed = has_extension(extensions, "cl_khr_gl_sharing");
  if (!listed) setup.note({{unlisted_fact, "cl_khr_gl_sharing"}});
  if (setup.by_event) require_extension(extensions, "cl_khr_gl_event", "the device");
  // NVIDIA's server driver shares under GLX without listing the extension, so it is tried anyway. The
  // scenario does not count a refusal as a failure.
  if (!listed) return setup.gl->sharing;

  const auto properties =
      context_properties({.platform = setup.device.platform, .properties = setup.gl->sharing});
  std::vector<cl_device_id> able(64);
  const cl_int code =
      cl::attempt(CL_EXTENSION(setup.device.platform, clGetGLContextInfoKHR), properties.data(),
                  cl_gl_context_info{CL_DEVICES_FOR_GL_CONTEXT_KHR}, able.size() * sizeof(cl_device_id),
                  static_cast<void*>(able.data()), nullptr);
  // Any other error may mean no more than "not with this OpenGL".
  if (code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY) cl::fail("clGetGLContextInfoKHR", code);
  if (code != CL_SUCCESS || !contains(able, setup.device.handle)) {
    throw unsupported("the device has cl_khr_gl_sharing, but not with {}: clGetGLContextInfoKHR {}",
                      gl::text(GL_RENDERER),
                      code == CL_SUCCESS ? "does not list it" : "returned " + code_text(code));
  }
  return setup.gl->sharing;
}

}  // namespace

constexpr InteropPath gl_sharing{
    check_sharing_support,
    [](const InteropSetup& setup, Session& session) -> std::unique_ptr<InteropBuffer> {
      return std::make_unique<GlSharing>(setup, session);
    },
};

}  // namespace clrig
