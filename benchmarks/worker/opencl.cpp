#include "benchmarks/worker/opencl.hpp"

#include <fmt/format.h>

#include "harness/protocol/opencl_names.hpp"

namespace clrig::cl {
namespace {

struct FailedRelease {
  const char* call = nullptr;
  cl_int code = CL_SUCCESS;
};
thread_local FailedRelease failed_release;

template <class Pointer, class Raw>
void release(Function<Pointer> function, Raw raw) {
  if (std::uncaught_exceptions() > 0 || failed_release.code != CL_SUCCESS) return;
  failed_release = {function.name, attempt(function, raw)};
}

}  // namespace

void fail(const char* call, cl_int code, const std::string& detail) {
  const auto name = error_name(code);
  throw WorkFailed(call, code,
                   fmt::format("{} returned {}{}{}{}", call, code, name ? " (" + *name + ')' : "",
                               detail.empty() ? "" : ": ", detail));
}

void Release::operator()(cl_context context) const {
  release(CL(clReleaseContext), context);
}
void Release::operator()(cl_command_queue queue) const {
  release(CL(clReleaseCommandQueue), queue);
}
void Release::operator()(cl_program program) const {
  release(CL(clReleaseProgram), program);
}
void Release::operator()(cl_kernel kernel) const {
  release(CL(clReleaseKernel), kernel);
}
void Release::operator()(cl_mem memory) const {
  release(CL(clReleaseMemObject), memory);
}
void Release::operator()(cl_event event) const {
  release(CL(clReleaseEvent), event);
}

void check_releases() {
  if (failed_release.code != CL_SUCCESS) fail(failed_release.call, failed_release.code);
}

}  // namespace clrig::cl
