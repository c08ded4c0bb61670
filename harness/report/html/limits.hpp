// How much a page may hold. Counts and verdicts come from all the trials; these bound only what is listed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>

#include "harness/protocol/json.hpp"
#include "harness/util/containers.hpp"

namespace clrig::report {

// In bytes. A page must fit in an email, and open on a phone.
inline constexpr std::uintmax_t largest_page = 10'000'000;

struct PageLimits {
  std::size_t cells = 1200;
  std::size_t comparisons = 600;
  std::size_t failures = 100;
  // The cells listed for one failure.
  std::size_t places = 40;
  std::size_t charts = 48;
  // The points in one chart of a fleet or a history.
  std::size_t points = 400;
  // The length of any other list: runs, set-ups, a host's drivers, notes, the overview's rows and columns.
  std::size_t items = 64;
  // In bytes.
  std::size_t text = 2000;
  std::size_t stacks = 16'000;

  // Smaller limits, for a page that came out too large. Absent once they cannot be halved.
  [[nodiscard]] std::optional<PageLimits> halved() const;
};

// The `most` items of lowest rank, in their own order.
template <class Items, class Item = std::ranges::range_value_t<Items>>
std::vector<const Item*> chosen_by(const Items& items, std::size_t most, auto rank_of) {
  auto chosen = map_to_vector(items, [](const Item& item) { return &item; });
  if (chosen.size() <= most) return chosen;
  auto ranked = chosen;
  std::ranges::stable_sort(ranked, {}, [&](const Item* item) { return rank_of(*item); });
  const std::set kept(ranked.begin(), ranked.begin() + static_cast<std::ptrdiff_t>(most));
  std::erase_if(chosen, [&](const Item* item) { return !kept.contains(item); });
  return chosen;
}

// Collects the notes in which each section says what it leaves out.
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

// Shortens a text to `most` bytes. Keeps both ends, and says between them how much was left out.
std::string clipped(const std::string& text, std::size_t most);

// Clips every text and every list of texts in a model, except stacks and commands, which have limits of their
// own.
void clip_all(Json& model, const PageLimits& limits);

}  // namespace clrig::report
