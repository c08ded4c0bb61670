// How much a page may hold. Counts and verdicts come from all the trials; these bound only what is listed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "harness/protocol/json.hpp"

namespace clrig::report {

// A page must get through mail, and open on a telephone.
inline constexpr std::uintmax_t largest_page = 10'000'000;

struct PageLimits {
  std::size_t cells = 1200;
  std::size_t comparisons = 600;
  std::size_t failures = 100;
  // Of one failure.
  std::size_t places = 40;
  std::size_t charts = 48;
  // Of one chart of a fleet or a history.
  std::size_t points = 400;
  // Of any other list: runs, set-ups, a host's drivers, notes, the rows and columns of the matrix.
  std::size_t items = 64;
  // In bytes.
  std::size_t text = 2000;
  std::size_t stacks = 16'000;

  // For a page whose text was so long, or so full of markup, that it came out too large. Absent at the end.
  [[nodiscard]] std::optional<PageLimits> halved() const;
};

// Which `most` of `count` things to show: those with the lowest rank, in their own order.
std::vector<std::size_t> chosen_by(std::size_t count, std::size_t most, auto rank_of) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (count <= most) return order;
  std::vector<decltype(rank_of(std::size_t{}))> ranks;
  ranks.reserve(count);
  for (const std::size_t index : order) ranks.push_back(rank_of(index));
  std::ranges::stable_sort(order,
                           [&](std::size_t one, std::size_t other) { return ranks[one] < ranks[other]; });
  order.resize(most);
  std::ranges::sort(order);
  return order;
}

// What a section leaves out, said in that section.
class Omissions {
 public:
  // Does nothing if all are shown. `rest` is a command that gives them all.
  void add(const char* section, std::size_t shown, std::size_t all, std::string_view what,
           const std::string& rest);
  // Cuts a JSON list to its first `most`.
  void cut(Json& list, std::size_t most, const char* section, std::string_view what, const std::string& rest);

  [[nodiscard]] const Json& model() const { return model_; }

 private:
  Json model_ = Json::array();
};

// Keeps both ends, and says between them how much is gone.
std::string clipped(const std::string& text, std::size_t most);

// Clips every text and every list of texts in a model, except stacks and commands, which have been seen to.
void clip_all(Json& model, const PageLimits& limits);

}  // namespace clrig::report
