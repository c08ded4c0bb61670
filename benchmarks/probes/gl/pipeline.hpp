// Enqueues the OpenCL commands of a gl-interop frame.
#pragma once

#include "benchmarks/probes/gl/pictures.hpp"
#include "benchmarks/worker/session.hpp"

namespace clrig {

// The OpenCL half of a frame. It only enqueues.
class FramePipeline {
 public:
  // With `extra_flushes`, each command is flushed by itself.
  FramePipeline(Session& session, const Pictures& pictures, bool extra_flushes);

  // The upload, and all kernels but the last.
  void compute(std::uint32_t frame) const;
  void present(std::uint32_t frame, const Buffer& target) const;
  // Call after enqueuing a command outside this class.
  void flush_if_asked() const;

 private:
  void enqueue(const Kernel& kernel) const;

  const Session* session_;
  const Pictures* pictures_;
  bool extra_flushes_;
  Kernel scramble_;
  Kernel blend_;
  Kernel present_;
  Buffer input_;
  Buffer scrambled_;
  Buffer blended_;
};

}  // namespace clrig
