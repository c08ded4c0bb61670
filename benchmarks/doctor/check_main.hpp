// The shared main() of the programs that each run one check for "clrig doctor". Usage: PROGRAM ANSWER_FILE
// [WORD]...
//
// To the harness it is a worker whose only order is Finish, so the watchdog covers it.
#pragma once

#include <string>
#include <vector>

#include "harness/os/library.hpp"
#include "harness/protocol/doctor_answers.hpp"
#include "harness/protocol/json.hpp"
#include "harness/protocol/progress.hpp"

// A function of a library that is open, or null.
#define FUNCTION_OF(library, name) reinterpret_cast<decltype(&(name))>(::clrig::os::symbol_in(library, #name))

namespace clrig::doctor {

// Each program defines it.
Json answer(const std::vector<std::string>& words);

}  // namespace clrig::doctor
