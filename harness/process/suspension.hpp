// Detects suspensions: times when clrig, a supervisor or a process under test was kept from running by a stop
// signal, a cgroup freezer or a pause of the whole machine. A measurement that spans one says nothing about
// the driver.
#pragma once

#include <functional>

namespace clrig {

// Records that another process was seen to be suspended.
void note_suspension();

// Calls `work`, and returns whether there was a suspension meanwhile.
bool is_suspended_during(const std::function<void()>& work);

}  // namespace clrig
