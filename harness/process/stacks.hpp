// Takes the stack traces of a hung process.
#pragma once

#include <string>

namespace clrig {

// The stacks of all of a process's threads, taken from outside, as text. Where they cannot be had (ptrace
// is denied, a thread will not stop), the text says why.
std::string stacks_of(int pid);

}  // namespace clrig
