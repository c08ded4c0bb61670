#include "harness/protocol/user_program.hpp"

#include "harness/protocol/opencl_names.hpp"

namespace clrig {

bool Execution::may_be_deliberate(const FailedCall& failed) const {
  const std::string name = error_name(failed.code).value_or("");
  if (failed.from_event || name == "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST")
    return has_failed_user_event;
  // Some drivers refuse a context in that way while another process has the device.
  if (name == "CL_INVALID_DEVICE" && !has_context) return false;
  return !name.empty() && name != "CL_MEM_OBJECT_ALLOCATION_FAILURE" && name != "CL_MAP_FAILURE" &&
         !name.starts_with("CL_OUT_OF_") && !name.ends_with("R_NOT_AVAILABLE") &&
         name != "CL_DEVICE_NOT_AVAILABLE" && name.find("_NOT_FOUND") == std::string::npos;
}

}  // namespace clrig
