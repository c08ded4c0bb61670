// Which of many changes make something fail, found by trying some without the others.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace clrig {

// Changes by their number, in order.
using Changes = std::vector<std::size_t>;
using Experiment = std::function<bool(const Changes&)>;

// Given that all `count` together fail and that none do not, finds up to `most` separate causes. A cause is a
// set that fails by itself and from which no change can be left out. One change among N takes about log N
// experiments to find. It trusts each answer, so the caller should confirm.
std::vector<Changes> find_causes(std::size_t count, const Experiment& fails, std::size_t most);

}  // namespace clrig
