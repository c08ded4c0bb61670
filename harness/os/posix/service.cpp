#include "harness/os/service.hpp"

#include <stdexcept>

namespace clrig::os {

std::optional<std::string> obstacle_to_services() {
  return "this host does not run Windows";
}

void start_service(const Words& /*arguments*/) {
  throw std::runtime_error(obstacle_to_services().value_or(""));
}

std::map<std::string, std::string> logon_facts() {
  return {};
}

bool lacks_desktop() {
  return false;
}

}  // namespace clrig::os
