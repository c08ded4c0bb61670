#include "harness/process/crash_tracer.hpp"

namespace clrig {

bool CrashTracer::is_taking_stack() const {
  return found_->is_taking_stack;
}

std::vector<ProcessCrash> CrashTracer::crashes() const {
  const std::scoped_lock lock(found_->mutex);
  return found_->crashes;
}

std::optional<std::string> CrashTracer::unprivileged_program() const {
  const std::scoped_lock lock(found_->mutex);
  return found_->unprivileged_program;
}

}  // namespace clrig
