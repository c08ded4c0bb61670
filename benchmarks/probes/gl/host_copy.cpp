// Downloads each frame from OpenCL and uploads it to OpenGL. It needs no extension.
#include "benchmarks/probes/gl/interop_buffer.hpp"
#include "benchmarks/probes/gl/pictures.hpp"

namespace clrig {
namespace {

class HostCopy : public InteropBuffer {
 public:
  HostCopy(const InteropSetup& setup, Session& session)
      : queue_(session.queue()),
        by_event_(setup.by_event),
        bytes_(setup.bytes),
        on_device_(session.allocate(bytes_)),
        on_host_(bytes_ / sizeof(std::uint32_t)),
        in_gl_(gl::make_pixel_buffer(bytes_, nullptr)) {}

  // OpenGL orders its own upload after its own reads, so waiting by events needs nothing here.
  void leave_gl() override {
    if (!by_event_) gl::call(GL(glFinish));
  }

  const Buffer& acquire() override { return on_device_; }

  void release() override {
    cl_event event = nullptr;
    cl::call(CL(clEnqueueReadBuffer), queue_, on_device_.get(), cl_bool{CL_FALSE}, std::size_t{0}, bytes_,
             on_host_.data(), 0U, nullptr, by_event_ ? &event : nullptr);
    read_.reset(event);
  }

  GLuint enter_gl() override {
    if (by_event_) {
      await_event(read_.get(), "clEnqueueReadBuffer");
    } else {
      cl::call(CL(clFinish), queue_);
    }
    gl::call(GL(glBindBuffer), GL_COPY_WRITE_BUFFER, in_gl_);
    gl::call(GL(glBufferSubData), GL_COPY_WRITE_BUFFER, 0, static_cast<GLsizeiptr>(bytes_), on_host_.data());
    return in_gl_;
  }

 private:
  cl_command_queue queue_;
  bool by_event_;
  std::size_t bytes_;
  Buffer on_device_;
  FramePixels on_host_;
  GLuint in_gl_;
  cl::Handle<cl_event> read_;
};

}  // namespace

constexpr InteropPath host_copy{
    [](const InteropSetup& /*setup*/) { return std::vector<cl_context_properties>{}; },
    [](const InteropSetup& setup, Session& session) -> std::unique_ptr<InteropBuffer> {
      return std::make_unique<HostCopy>(setup, session);
    },
};

}  // namespace clrig
