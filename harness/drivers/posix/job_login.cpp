// On Linux only the submitter knows its login, and "clrig run --on" sends that along.
#include "harness/drivers/job_context.hpp"

namespace clrig {

bool adopt_login() {
  return false;
}

std::optional<ServiceLogon> logon_of_adopted_login() {
  return std::nullopt;
}

}  // namespace clrig
