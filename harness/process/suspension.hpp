// A suspension is any time in which clrig, a supervisor or a process under test was kept from running by a
// stop signal, a cgroup freezer or a pause of the whole machine. What was measured meanwhile is not the
// driver's doing.
#pragma once

#include <functional>

namespace clrig {

// For whoever sees one happen to another process.
void note_suspension();

// Calls `work`, and returns whether there was a suspension meanwhile.
bool is_suspended_during(const std::function<void()>& work);

}  // namespace clrig
