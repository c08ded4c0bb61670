#include "benchmarks/workloads/command/timeline.hpp"

namespace clrig::command {

void KernelTimeline::add(Time when, std::uint64_t enqueued, std::uint64_t completed) {
  constexpr std::size_t most_samples = 4096;
  if (samples_.size() >= 2 && samples_.back().when - samples_[samples_.size() - 2].when < spacing_)
    samples_.pop_back();
  samples_.push_back({when, enqueued, completed});
  if (samples_.size() < most_samples) return;
  spacing_ = (when - samples_.front().when) / (most_samples / 2);
  for (std::size_t i = 0; i < most_samples / 2; ++i) samples_[i] = samples_[(2 * i) + 1];
  samples_.resize(most_samples / 2);
}

Window KernelTimeline::bulk_of(Window whole) const {
  const std::uint64_t quarter = samples_.empty() ? 0 : samples_.back().completed / 4;
  if (quarter == 0) return whole;
  // A kernel ran at some time between its launch and when its end was seen, so this errs on the long side.
  Window middle = whole;
  for (const CountSample& sample : samples_) {
    if (sample.enqueued <= quarter) middle.begin = std::max(middle.begin, sample.when);
    if (sample.completed + quarter >= samples_.back().completed)
      middle.end = std::min(middle.end, sample.when);
  }
  if (middle.end <= middle.begin) return whole;
  const auto half = (middle.end - middle.begin) / 2;
  return {std::max(whole.begin, middle.begin - half), std::min(whole.end, middle.end + half)};
}

}  // namespace clrig::command
