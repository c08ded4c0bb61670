// The OpenGL half of a gl-interop frame.
#pragma once

#include <deque>

#include "benchmarks/probes/gl/opengl.hpp"
#include "benchmarks/probes/gl/pictures.hpp"

namespace clrig {

// Draws frames as a program would, from a buffer through a texture, and has OpenGL check every pixel: the
// shader keeps only those that are right, and a query counts them. No pixel comes back to the host.
class Screen {
 public:
  // Proves that the count tells a right picture from one with one wrong bit.
  explicit Screen(const Pictures& pictures);

  // Throws a wrong-result, for this frame or one of the last few: waiting for each count would serialise
  // OpenGL and OpenCL, and hide the races between them.
  void show(GLuint buffer, std::uint32_t frame);
  // Checks the frames that are still pending.
  void drain();

 private:
  struct Drawn {
    GLuint query;
    std::uint32_t frame;
  };

  void draw(GLuint buffer, std::size_t slot, std::uint32_t key, GLuint query) const;
  [[nodiscard]] std::size_t wrong_pixels(GLuint query) const;
  void check_oldest();
  void test_itself() const;

  const Pictures* pictures_;
  GLuint frame_texture_;
  std::array<GLuint, Pictures::ring> result_textures_{};
  std::array<GLuint, 4> queries_{};
  GLint key_location_;
  std::deque<Drawn> unchecked_;
};

}  // namespace clrig
