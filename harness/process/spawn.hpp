// How the supervisor starts a process.
#pragma once

#include "harness/protocol/supervisor_messages.hpp"

namespace clrig {

// Returns its id once the program is running. It has a session of its own and default signals, whatever
// clrig's caller blocked or ignored. Throws std::system_error.
int spawn(const Spawn& order);

}  // namespace clrig
