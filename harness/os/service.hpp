// Runs programs under a temporary Windows service, and tells how a process is logged on. On Linux nothing can
// be run that way.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "harness/os/system.hpp"

namespace clrig {

// How a temporary service starts a child. What is absent is the service's own: the account LocalSystem, in
// session 0 and without a desktop.
struct ServiceLogon {
  // The process whose account the child gets.
  std::optional<int> account_of;
  // The session on whose desktop it starts.
  std::optional<unsigned> session;

  static void fields(auto& self, auto&& field) {
    field("account_of", self.account_of);
    field("session", self.session);
  }
};

namespace os {

// Absent if this process may create a service.
std::optional<std::string> obstacle_to_services();
// Says who, other than this user and the administrators, could replace the code in that folder, or that file
// or a library beside it. Absent if nobody could.
std::optional<std::string> other_writer_of(const fs::path& path);
// Creates and starts a service, and marks it to be deleted when it stops, which kill_descendants() makes it
// do. The program must call run_as_service(). Throws.
void start_service(const Words& arguments);
// Connects to the service manager and calls `body`. A request to stop is a stop signal to ChildWaiter.
// Windows only, as are other_writer_of() and desktop_session().
int run_as_service(const std::function<void()>& body);

// This process's "session", "window_station", "account" and "integrity_level". Empty on Linux.
std::map<std::string, std::string> logon_facts();
// True in a Windows process whose window station is not visible, such as a service.
bool lacks_desktop();
// The session of this process if it has a desktop, and else that of the user at the console, if there is one.
std::optional<unsigned> desktop_session();
// The variables that this process's account gets when it logs in. Windows only.
Environment variables_at_login();

}  // namespace os

}  // namespace clrig
