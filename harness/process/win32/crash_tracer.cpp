// Windows has no ptrace, and a debugger would change how a driver behaves. So a crash has only its exception
// code.
#include "harness/process/crash_tracer.hpp"

namespace clrig {

CrashTracer::CrashTracer(int /*worker*/, ProgressPage& /*page*/, bool /*descendants*/) {}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): on Linux it has a thread to end
void CrashTracer::detach() {}

}  // namespace clrig
