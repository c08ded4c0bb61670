#include "benchmarks/worker/opencl.hpp"

#include <fmt/format.h>

#include "harness/protocol/opencl_names.hpp"

namespace clrig::cl {

void fail(const char* call, cl_int code, const std::string& detail) {
  const auto name = error_name(code);
  throw WorkFailed(call, code,
                   fmt::format("{} returned {}{}{}{}", call, code, name ? " (" + *name + ')' : "",
                               detail.empty() ? "" : ": ", detail));
}

}  // namespace clrig::cl
