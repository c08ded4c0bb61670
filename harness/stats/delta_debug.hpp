// Delta debugging: finds which of many changes cause a failure, by trying subsets of them.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace clrig {

// The indices of some changes, ascending.
using Changes = std::vector<std::size_t>;
using Experiment = std::function<bool(const Changes&)>;

// Finds up to `most` separate causes, given that all `count` changes together fail and the empty set passes.
// A cause is a minimal set that fails by itself. One change among N takes about log N experiments to find.
// Each answer of `fails` is trusted, so the caller should confirm the result.
std::vector<Changes> find_causes(std::size_t count, const Experiment& fails, std::size_t most);

}  // namespace clrig
