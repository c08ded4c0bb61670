// OpenCL and OpenGL both import one allocation of Vulkan's, and signal each other through its semaphores.

#include <array>

#include "benchmarks/probes/gl/interop_buffer.hpp"
#include "benchmarks/probes/gl/vulkan.hpp"

namespace clrig {
namespace {

// The semaphores: OpenGL signals the first, and OpenCL the second.
constexpr std::size_t gl_has_drawn = 0;
constexpr std::size_t cl_has_written = 1;

Uuid device_under_gl(bool by_event) {
  const std::string extensions = gl::extensions();
  require_extension(extensions, "GL_EXT_memory_object_fd", gl::text(GL_RENDERER));
  if (by_event) require_extension(extensions, "GL_EXT_semaphore_fd", gl::text(GL_RENDERER));
  Uuid uuid{};
  gl::call(GL(glGetUnsignedBytei_vEXT), GL_DEVICE_UUID_EXT, 0, uuid.data());
  return uuid;
}

// OpenGL's imports of the memory and semaphores that Vulkan exports.
struct GlImports {
  GlImports(std::size_t bytes, bool by_event)
      : vulkan(device_under_gl(by_event), bytes, by_event ? 2 : 0),
        memory(gl::generate(GL(glCreateMemoryObjectsEXT))),
        buffer(gl::generate(GL(glGenBuffers))) {
    gl::call(GL(glImportMemoryFdEXT), memory, vulkan.allocated_bytes(), GL_HANDLE_TYPE_OPAQUE_FD_EXT,
             vulkan.memory_descriptor());
    gl::call(GL(glBindBuffer), GL_COPY_WRITE_BUFFER, buffer);
    gl::call(GL(glBufferStorageMemEXT), GL_COPY_WRITE_BUFFER, static_cast<GLsizeiptr>(bytes), memory, 0);
    while (by_event && semaphores.size() < 2) {
      const int descriptor = vulkan.semaphore_descriptor(semaphores.size());
      semaphores.push_back(gl::generate(GL(glGenSemaphoresEXT)));
      gl::call(GL(glImportSemaphoreFdEXT), semaphores.back(), GL_HANDLE_TYPE_OPAQUE_FD_EXT, descriptor);
    }
  }

  void close() {
    for (const GLuint semaphore : semaphores) gl::call(GL(glDeleteSemaphoresEXT), 1, &semaphore);
    gl::call(GL(glDeleteBuffers), 1, &buffer);
    gl::call(GL(glDeleteMemoryObjectsEXT), 1, &memory);
    gl::call(GL(glFinish));
    vulkan.close();
  }

  VulkanExports vulkan;
  GLuint memory;
  GLuint buffer;
  std::vector<GLuint> semaphores;
};

class ExternalMemory : public InteropBuffer {
 public:
  ExternalMemory(const InteropSetup& setup, const Session& session)
      : platform_(setup.device.platform),
        queue_(session.queue()),
        by_event_(setup.by_event),
        gl_(setup.bytes, by_event_) {
    progress().enter(Phase::setup);
    const std::array<cl_mem_properties, 3> memory{
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
        static_cast<cl_mem_properties>(gl_.vulkan.memory_descriptor()), 0};
    // From OpenCL 3.0, which the loader need not have for the other paths.
    shared_ = cl::create(CLRIG_LAZY(global_symbol, clCreateBufferWithProperties), session.context(),
                         memory.data(), cl_mem_flags{CL_MEM_READ_WRITE}, setup.bytes, nullptr);
    while (semaphores_.size() < gl_.semaphores.size()) import_semaphore(session.context());
  }

  void leave_gl() override {
    if (!by_event_) {
      gl::call(GL(glFinish));
      return;
    }
    gl::call(GL(glSignalSemaphoreEXT), gl_.semaphores[gl_has_drawn], 1, &gl_.buffer, 0, nullptr, nullptr);
    gl::call(GL(glFlush));
    cl::call(CL_EXTENSION(platform_, clEnqueueWaitSemaphoresKHR), queue_, 1U, &semaphores_[gl_has_drawn],
             nullptr, 0U, nullptr, nullptr);
  }

  const Buffer& acquire() override {
    cl_mem buffer = shared_.get();
    cl::call(CL_EXTENSION(platform_, clEnqueueAcquireExternalMemObjectsKHR), queue_, 1U, &buffer, 0U, nullptr,
             nullptr);
    return shared_;
  }

  void release() override {
    cl_mem buffer = shared_.get();
    cl::call(CL_EXTENSION(platform_, clEnqueueReleaseExternalMemObjectsKHR), queue_, 1U, &buffer, 0U, nullptr,
             nullptr);
    if (!by_event_) return;
    cl::call(CL_EXTENSION(platform_, clEnqueueSignalSemaphoresKHR), queue_, 1U, &semaphores_[cl_has_written],
             nullptr, 0U, nullptr, nullptr);
  }

  GLuint enter_gl() override {
    if (by_event_) {
      gl::call(GL(glWaitSemaphoreEXT), gl_.semaphores[cl_has_written], 1, &gl_.buffer, 0, nullptr, nullptr);
    } else {
      cl::call(CL(clFinish), queue_);
    }
    return gl_.buffer;
  }

  void close() override {
    for (cl_semaphore_khr semaphore : semaphores_)
      cl::call(CL_EXTENSION(platform_, clReleaseSemaphoreKHR), semaphore);
    shared_.reset();
    gl_.close();
  }

 private:
  void import_semaphore(cl_context context) {
    const int descriptor = gl_.vulkan.semaphore_descriptor(semaphores_.size());
    const std::array<cl_semaphore_properties_khr, 5> binary{
        CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR,
        static_cast<cl_semaphore_properties_khr>(descriptor), 0};
    const auto create = CL_EXTENSION(platform_, clCreateSemaphoreWithPropertiesKHR);
    cl_int code = CL_SUCCESS;
    semaphores_.push_back(cl::attempt(create, context, binary.data(), &code));
    if (code != CL_SUCCESS) cl::fail(create.name, code);
  }

  cl_platform_id platform_;
  cl_command_queue queue_;
  bool by_event_;
  GlImports gl_;
  Buffer shared_;
  std::vector<cl_semaphore_khr> semaphores_;
};

std::vector<cl_context_properties> check_support(const InteropSetup& setup) {
  const std::string extensions = extensions_of(setup.device);
  require_extension(extensions, "cl_khr_external_memory_opaque_fd", "the device");
  if (setup.by_event) require_extension(extensions, "cl_khr_external_semaphore_opaque_fd", "the device");
  if (uuid_of(setup.device.handle) != device_under_gl(setup.by_event)) {
    throw unsupported("OpenGL runs on another device, {}, and memory cannot be shared between devices",
                      gl::text(GL_RENDERER));
  }
  return {};
}

}  // namespace

constexpr InteropPath external_memory{
    check_support,
    [](const InteropSetup& setup, Session& session) -> std::unique_ptr<InteropBuffer> {
      progress().enter(Phase::graphics);
      return std::make_unique<ExternalMemory>(setup, session);
    },
};

void try_external_memory_in_gl(std::size_t bytes, bool by_event) {
  GlImports(bytes, by_event).close();
}

}  // namespace clrig
