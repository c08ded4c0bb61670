#include "benchmarks/probes/gl/screen.hpp"

namespace clrig {
namespace {

// One triangle that covers everything.
constexpr const char* vertex_shader = R"(#version 330 core
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); })";

constexpr const char* fragment_shader = R"(#version 330 core
uniform usampler2D frame, result;
uniform uint key;
out vec4 colour;
void main() {
  uint pixel = texelFetch(frame, ivec2(gl_FragCoord.xy), 0).r;
  if (pixel != (texelFetch(result, ivec2(gl_FragCoord.xy), 0).r ^ key)) discard;
  colour = vec4((uvec4(pixel) >> uvec4(0, 8, 16, 24)) & 255u) / 255.0;
})";

// Builds and binds the shaders. Returns the location of the uniform `key`.
GLint use_program() {
  const GLuint program = gl::call(GL(glCreateProgram));
  const auto attach = [&](GLenum kind, const char* source) {
    const GLuint shader = gl::call(GL(glCreateShader), kind);
    gl::call(GL(glShaderSource), shader, 1, &source, nullptr);
    gl::call(GL(glCompileShader), shader);
    gl::call(GL(glAttachShader), program, shader);
  };
  attach(GL_VERTEX_SHADER, vertex_shader);
  attach(GL_FRAGMENT_SHADER, fragment_shader);
  gl::call(GL(glLinkProgram), program);
  // This is the call that fails if either step did.
  gl::call(GL(glUseProgram), program);
  gl::call(GL(glUniform1i), gl::call(GL(glGetUniformLocation), program, "result"), 1);
  return gl::call(GL(glGetUniformLocation), program, "key");
}

GLuint make_texture(int side, const void* pixels) {
  const GLuint texture = gl::generate(GL(glGenTextures));
  gl::call(GL(glBindTexture), GL_TEXTURE_2D, texture);
  gl::call(GL(glTexParameteri), GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl::call(GL(glTexParameteri), GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  gl::call(GL(glTexImage2D), GL_TEXTURE_2D, 0, GL_R32UI, side, side, 0, GL_RED_INTEGER, GL_UNSIGNED_INT,
           pixels);
  return texture;
}

void use_target(int side) {
  const GLuint target = gl::generate(GL(glGenRenderbuffers));
  gl::call(GL(glBindRenderbuffer), GL_RENDERBUFFER, target);
  gl::call(GL(glRenderbufferStorage), GL_RENDERBUFFER, GL_RGBA8, side, side);
  gl::call(GL(glBindFramebuffer), GL_FRAMEBUFFER, gl::generate(GL(glGenFramebuffers)));
  gl::call(GL(glFramebufferRenderbuffer), GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, target);
  gl::call(GL(glViewport), 0, 0, side, side);
  gl::call(GL(glBindVertexArray), gl::generate(GL(glGenVertexArrays)));
}

}  // namespace

Screen::Screen(const Pictures& pictures)
    : pictures_(&pictures),
      frame_texture_(make_texture(pictures.side, nullptr)),
      key_location_(use_program()) {
  use_target(pictures.side);
  for (std::size_t slot = 0; slot < Pictures::ring; ++slot)
    result_textures_.at(slot) = make_texture(pictures.side, pictures.results.at(slot).data());
  for (GLuint& query : queries_) query = gl::generate(GL(glGenQueries));
  test_itself();
}

void Screen::test_itself() const {
  FramePixels pixels = pictures_->results[0];
  for (const std::size_t flaws : {0U, 1U}) {
    pixels.back() ^= static_cast<std::uint32_t>(flaws);
    const GLuint buffer = gl::make_pixel_buffer(pictures_->bytes(), pixels.data());
    draw(buffer, 0, 0, queries_[0]);
    if (const std::size_t found = wrong_pixels(queries_[0]); found != flaws)
      throw wrong_result("OpenGL found {} wrong pixels in a test picture made with {} wrong", found, flaws);
    gl::call(GL(glDeleteBuffers), 1, &buffer);
  }
}

void Screen::draw(GLuint buffer, std::size_t slot, std::uint32_t key, GLuint query) const {
  const int side = pictures_->side;
  gl::call(GL(glActiveTexture), GL_TEXTURE1);
  gl::call(GL(glBindTexture), GL_TEXTURE_2D, result_textures_.at(slot));
  gl::call(GL(glActiveTexture), GL_TEXTURE0);
  gl::call(GL(glBindTexture), GL_TEXTURE_2D, frame_texture_);
  gl::call(GL(glBindBuffer), GL_PIXEL_UNPACK_BUFFER, buffer);
  gl::call(GL(glTexSubImage2D), GL_TEXTURE_2D, 0, 0, 0, side, side, GL_RED_INTEGER, GL_UNSIGNED_INT, nullptr);
  gl::call(GL(glBindBuffer), GL_PIXEL_UNPACK_BUFFER, 0);
  gl::call(GL(glUniform1ui), key_location_, key);
  gl::call(GL(glBeginQuery), GL_SAMPLES_PASSED, query);
  gl::call(GL(glDrawArrays), GL_TRIANGLES, 0, 3);
  gl::call(GL(glEndQuery), GL_SAMPLES_PASSED);
  gl::call(GL(glFlush));
}

std::size_t Screen::wrong_pixels(GLuint query) const {
  GLuint right = 0;
  gl::call(GL(glGetQueryObjectuiv), query, GL_QUERY_RESULT, &right);
  return pictures_->pixels() - right;
}

void Screen::show(GLuint buffer, std::uint32_t frame) {
  if (unchecked_.size() == queries_.size()) check_oldest();
  const GLuint query = queries_.at(frame % queries_.size());
  draw(buffer, frame % Pictures::ring, key_of(frame), query);
  unchecked_.push_back({query, frame});
}

void Screen::drain() {
  while (!unchecked_.empty()) check_oldest();
}

void Screen::check_oldest() {
  const auto [query, frame] = unchecked_.front();
  unchecked_.pop_front();
  if (const std::size_t wrong = wrong_pixels(query); wrong != 0) {
    progress_page().completed = frame;
    throw wrong_result("OpenGL saw {} of the {} pixels of frame {} wrong", wrong, pictures_->pixels(),
                       frame + 1);
  }
}

}  // namespace clrig
