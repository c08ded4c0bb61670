#include "benchmarks/probes/gl/pipeline.hpp"

#include "kernels/digest.hpp"
#include "kernels/frame.hpp"

namespace clrig {

FramePipeline::FramePipeline(Session& session, const Pictures& pictures, bool extra_flushes)
    : session_(&session),
      pictures_(&pictures),
      extra_flushes_(extra_flushes),
      scramble_(session.build({kernels::digest, kernels::frame}, "scramble")),
      blend_(scramble_.sibling("blend")),
      present_(scramble_.sibling("present")),
      input_(session.allocate(pictures.bytes())),
      scrambled_(session.allocate(pictures.bytes())),
      blended_(session.allocate(pictures.bytes())) {
  scramble_.set(0, input_);
  scramble_.set(1, scrambled_);
  blend_.set(0, scrambled_);
  blend_.set(1, blended_);
  present_.set(0, blended_);
}

void FramePipeline::compute(std::uint32_t frame) const {
  cl::call(CL(clEnqueueWriteBuffer), session_->queue(), input_.get(), cl_bool{CL_FALSE}, std::size_t{0},
           pictures_->bytes(), pictures_->inputs.at(frame % Pictures::ring).data(), 0U, nullptr, nullptr);
  flush_if_asked();
  enqueue(scramble_);
  enqueue(blend_);
}

void FramePipeline::present(std::uint32_t frame, const Buffer& target) const {
  present_.set(1, target);
  present_.set(2, key_of(frame));
  enqueue(present_);
}

void FramePipeline::flush_if_asked() const {
  if (extra_flushes_) cl::call(CL(clFlush), session_->queue());
}

void FramePipeline::enqueue(const Kernel& kernel) const {
  session_->enqueue(kernel, pictures_->pixels(), 0, nullptr);
  flush_if_asked();
}

}  // namespace clrig
