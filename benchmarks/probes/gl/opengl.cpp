#include "benchmarks/probes/gl/opengl.hpp"

#include <fmt/format.h>

namespace clrig::gl {
namespace {

std::string as_text(const GLubyte* bytes) {
  return bytes != nullptr ? reinterpret_cast<const char*>(bytes) : "";
}

}  // namespace

void check(const char* call) {
  if (const GLenum code = GL(glGetError).pointer(); code != GL_NO_ERROR)
    throw WorkFailed(call, static_cast<int>(code), fmt::format("{} gave OpenGL error {:#x}", call, code));
}

GLuint make_pixel_buffer(std::size_t bytes, const void* data) {
  const GLuint buffer = generate(GL(glGenBuffers));
  gl::call(GL(glBindBuffer), GL_COPY_WRITE_BUFFER, buffer);
  gl::call(GL(glBufferData), GL_COPY_WRITE_BUFFER, static_cast<GLsizeiptr>(bytes), data, GL_STREAM_DRAW);
  return buffer;
}

std::string text(GLenum name) {
  return as_text(gl::call(GL(glGetString), name));
}

std::string extensions() {
  GLint count = 0;
  gl::call(GL(glGetIntegerv), GL_NUM_EXTENSIONS, &count);
  std::string list;
  for (GLint i = 0; i < count; ++i)
    list += as_text(gl::call(GL(glGetStringi), GL_EXTENSIONS, static_cast<GLuint>(i))) + ' ';
  return list;
}

}  // namespace clrig::gl
