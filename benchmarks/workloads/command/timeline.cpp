#include "benchmarks/workloads/command/timeline.hpp"

namespace clrig::command {

void Timeline::add(Time when, std::uint64_t enqueued, std::uint64_t completed) {
  constexpr std::size_t most_looks = 4096;
  if (looks_.size() >= 2 && looks_.back().when - looks_[looks_.size() - 2].when < spacing_) looks_.pop_back();
  looks_.push_back({when, enqueued, completed});
  if (looks_.size() < most_looks) return;
  spacing_ = (when - looks_.front().when) / (most_looks / 2);
  for (std::size_t i = 0; i < most_looks / 2; ++i) looks_[i] = looks_[(2 * i) + 1];
  looks_.resize(most_looks / 2);
}

Window Timeline::bulk_of(Window whole) const {
  const std::uint64_t quarter = looks_.empty() ? 0 : looks_.back().completed / 4;
  if (quarter == 0) return whole;
  // A kernel ran at some time between its launch and the sight of its end, so this errs on the long side.
  Window middle = whole;
  for (const Look& look : looks_) {
    if (look.enqueued <= quarter) middle.begin = std::max(middle.begin, look.when);
    if (look.completed + quarter >= looks_.back().completed) middle.end = std::min(middle.end, look.when);
  }
  if (middle.end <= middle.begin) return whole;
  const auto half = (middle.end - middle.begin) / 2;
  return {std::max(whole.begin, middle.begin - half), std::min(whole.end, middle.end + half)};
}

}  // namespace clrig::command
