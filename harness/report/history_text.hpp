// The result of `clrig history`, for a terminal and as JSON.
#pragma once

#include "harness/analysis/history/history.hpp"
#include "harness/output/document.hpp"

namespace clrig::history {

Document document_of(const History& history);

}  // namespace clrig::history
