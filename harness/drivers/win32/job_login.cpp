#include "harness/drivers/job_context.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"

namespace clrig {
namespace {

std::optional<ServiceLogon> adopted_logon;

}  // namespace

bool adopt_login() {
  if (!this_job()) return false;
  const Environment login = os::variables_at_login();
  remember_login({.values = login});
  set_environment_variable("PATH", lookup_or(login, "PATH"));
  const auto session = os::desktop_session();
  if (os::lacks_desktop() && session && !os::obstacle_to_services() &&
      !os::other_writer_of(helper_program("clrig-service")))
    adopted_logon = {process_id(), session};
  return true;
}

std::optional<ServiceLogon> logon_of_adopted_login() {
  return adopted_logon;
}

}  // namespace clrig
