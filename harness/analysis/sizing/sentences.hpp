// The answer of `clrig size` as sentences, which the terminal output and the report share.
#pragma once

#include "harness/analysis/sizing/sizing.hpp"

namespace clrig::sizing {

// "For 2000 images/s of workload=resize, with 20% headroom".
std::string question_of(const Sizing& sizing);
// The best option and its load, or why there is none.
std::vector<std::string> answer_of(const Sizing& sizing);
// "12", or "12 to 21" for a prediction.
std::string devices_text(const Option& option);
// Sets the best option against the other ways of sharing its device. Absent if no other was measured.
std::optional<std::string> sharing_advice_of(const Sizing& sizing);
// Sentences on the option's ceiling, and the host cores, memory and power that it needs.
std::vector<std::string> remarks_on(const Option& option);

}  // namespace clrig::sizing
