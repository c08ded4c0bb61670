#include "harness/os/users.hpp"

#include "harness/os/win32/handles.hpp"

namespace clrig {

using namespace win32;

bool is_root() {
  return false;
}

std::string own_user_name() {
  // Asking for it may go to a domain controller.
  static const std::string name = account_name(own_sid());
  return name;
}

}  // namespace clrig
