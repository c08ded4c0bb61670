// The result of `clrig size`, for a terminal and as JSON.
#pragma once

#include "harness/analysis/sizing/sizing.hpp"
#include "harness/output/document.hpp"

namespace clrig::sizing {

Document document_of(const Sizing& sizing);

}  // namespace clrig::sizing
