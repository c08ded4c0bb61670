// What the observer adds for a guest, whose worker cannot see inside it: see
// harness/protocol/user_program.hpp.
#pragma once

#include <string_view>

#include "benchmarks/layers/dispatch.hpp"
#include "harness/protocol/observed.hpp"

namespace clrig::layer {

bool is_user_program();

// What the success or failure of one of OpenCL's calls says of the program that made it.
class UserProgramCall {
 public:
  UserProgramCall() = default;
  explicit UserProgramCall(std::string_view name);

  // Both stand still while the program is held.
  static void begin();
  void end(cl_int code) const;

 private:
  std::string_view name_;
  Phase phase_ = Phase::start;
  // It launches, transfers or waits.
  bool is_work_ = false;
  // A program may give up on OpenCL when it fails.
  bool is_needed_ = false;
  // Its success shows that the program has got over failures in this phase and earlier ones.
  bool clears_failure_ = false;
};

void note_memory(cl_mem memory);
void note_launch(cl_command_queue queue);
void note_kernel_end(const char* call, cl_int status);

}  // namespace clrig::layer
