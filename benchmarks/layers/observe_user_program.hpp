// The extra observations of a user's program, whose worker cannot see inside it. See
// harness/protocol/user_program.hpp.
#pragma once

#include <string_view>

#include "benchmarks/layers/dispatch.hpp"
#include "harness/protocol/observed.hpp"

namespace clrig::layer {

bool is_user_program();
// Adds the hooks that only a user's program needs.
void follow_user_program(cl_icd_dispatch& table);

// Records what the success or failure of one OpenCL function means for the program that called it.
class UserProgramCall {
 public:
  UserProgramCall() = default;
  explicit UserProgramCall(std::string_view name);

  // Both block while the worker holds the program.
  static void begin();
  void end(cl_int code) const;

 private:
  std::string_view name_;
  Phase phase_ = Phase::start;
  // The call launches, transfers or waits.
  bool is_work_ = false;
  // A program may stop using OpenCL when this call fails.
  bool is_needed_ = false;
  bool creates_context_ = false;
  // Success shows that the program has recovered from failures in this phase and earlier ones.
  bool clears_failure_ = false;
};

void note_memory(cl_mem memory);
void note_launch(cl_command_queue queue, cl_kernel kernel);
void note_kernel_end(const char* call, cl_int status);

}  // namespace clrig::layer
