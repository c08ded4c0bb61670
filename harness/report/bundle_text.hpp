// What `clrig bundle` and `clrig replay` show. Line breaks in a bundle's text are escaped, so that it cannot
// pass for a line of clrig's.
#pragma once

#include "harness/bundle/replay.hpp"
#include "harness/output/document.hpp"

namespace clrig::bundle {

// One line for a trial that was run to shrink a case.
std::string shrink_progress(const Trial& trial);
// The command that shows everything in a bundle's file.
std::string reading_advice(const std::string& file);
Document document_of(const Bundle& written, const std::string& file);

// The fault that is about to be replayed.
Document fault_of(const ReplayPlan& replay_plan);
Document consent_request(const ConsentItems& items, bool trusted);
Document dry_run_of(const ReplayPlan& replay_plan);
Document document_of(const ReplayPlan& replay_plan, const ReplayResult& result);

}  // namespace clrig::bundle
