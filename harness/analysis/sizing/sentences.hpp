// A sizing in words, the same in a terminal and in the report.
#pragma once

#include "harness/analysis/sizing/sizing.hpp"

namespace clrig::sizing {

// "For 2000 images/s of workload=resize, with 20% headroom".
std::string question_of(const Sizing& sizing);
// The best option and its load, or why there is none.
std::vector<std::string> answer_of(const Sizing& sizing);
// Its ceiling, and what it takes of its host.
std::vector<std::string> remarks_on(const Option& option);

}  // namespace clrig::sizing
