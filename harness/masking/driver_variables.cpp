#include "harness/masking/driver_variables.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "harness/masking/secret_names.hpp"
#include "harness/masking/secrets.hpp"
#include "harness/os/environment.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

struct DriverVariables {
  // The start of the name of the library that reads them. Empty for the loader, and for the choice of
  // devices.
  std::string_view library;
  // The prefixes of the variables' names, separated by spaces.
  std::string_view prefixes;
  // Whether programs, or other libraries in them, have variables that begin the same way.
  bool shared = false;
};

constexpr std::string_view intel_gpu_library = "libigdrcl";

constexpr auto driver_variables = std::to_array<DriverVariables>({
    {"", "OCL_ICD_ OPENCL_ CUDA_CACHE_ CUDA_VISIBLE_ GPU_DEVICE_ORDINAL ROCR_VISIBLE_"},
    {"", "HIP_VISIBLE_", true},
    {"libpocl", "POCL_"},
    {"libnvidia-opencl", "CUDA_DEVICE_ CUDA_MPS_"},
    {"libnvidia-opencl", "CUDA_DISABLE_ CUDA_FORCE_ CUDA_MODULE_", true},
    // From ROCm's rocclr/utils/flags.hpp.
    {"libamdocl",
     "AMD_ GPU_ HSA_ PAL_ ROC_ OCL_CODE_CACHE_ OCL_SET_ OCL_STUB_ CL_KHR_FP64 CQ_THREAD_STACK_SIZE "
     "DISABLE_DEFERRED_ALLOC REMOTE_ALLOC",
     true},
    {intel_gpu_library, "IGC_ NEO_ NEOReadDebugKeys ZE_", true},
    {"libintelocl", "CL_CONFIG_"},
    {"libRusticl", "RUSTICL_"},
    {"libRusticl", "GALLIUM_ LP_ MESA_", true},
    {"libMesaOpenCL", "CLOVER_ GALLIUM_ MESA_", true},
    {"liboclgrind", "OCLGRIND_", true},
});

bool has_prefix_of(const DriverVariables& row, const std::string& variable) {
  return starts_with_any(variable, split(row.prefixes, ' '));
}

// Once this is set, Intel's GPU driver obeys hundreds of variables that have no prefix, such as
// RebuildPrecompiledKernels.
constexpr const char* intel_debug_switch = "NEOReadDebugKeys";

bool has_form_of_intel_debug_key(const std::string& variable) {
  const auto is_lower = [](unsigned char letter) { return std::islower(letter) != 0; };
  return std::ranges::all_of(variable, masking::is_alphanumeric) && std::ranges::any_of(variable, is_lower) &&
         !is_lower(static_cast<unsigned char>(variable[0]));
}

}  // namespace

std::string name_on_linux(const fs::path& library) {
  // A run from Windows may be read on Linux, where a backslash separates nothing.
  const std::string path = library.string();
  std::string name = path.substr(path.find_last_of("/\\") + 1);
  if (!folded(name).ends_with(".dll")) return name;
  return folded(name).starts_with("nvopencl") ? "libnvidia-opencl" : "lib" + folded(name);
}

bool affects_drivers(const std::string& variable) {
  return std::ranges::any_of(driver_variables,
                             [&](const auto& row) { return has_prefix_of(row, variable); }) ||
         (environment_variable(intel_debug_switch) && has_form_of_intel_debug_key(variable));
}

bool affects_driver(const fs::path& library, const std::string& variable, const Environment& environment) {
  const std::string name = name_on_linux(library);
  if (name.starts_with(intel_gpu_library) && environment.contains(intel_debug_switch) &&
      has_form_of_intel_debug_key(variable))
    return true;
  return std::ranges::any_of(driver_variables, [&](const DriverVariables& row) {
    return !row.library.empty() && name.starts_with(row.library) && has_prefix_of(row, variable);
  });
}

bool belongs_to_drivers_only(const std::string& variable) {
  return std::ranges::any_of(driver_variables,
                             [&](const auto& row) { return !row.shared && has_prefix_of(row, variable); });
}

Environment recorded_settings(const Environment& variables) {
  Environment settings = masking::masked_variables(variables);
  std::erase_if(settings, [](const auto& variable) { return variable.second == masking::secret_mark; });
  return settings;
}

Environment recorded_variables(const Driver& driver) {
  Environment variables = driver.env;
  if (variables.contains(intel_debug_switch)) {
    for (const auto& variable : own_environment()) {
      if (has_form_of_intel_debug_key(variable.first)) variables.insert(variable);
    }
  }
  return masking::masked_variables(variables);
}

Environment without_secrets(Environment variables) {
  const Environment masked = masking::masked_variables(variables);
  std::erase_if(variables,
                [&](const auto& variable) { return masked.at(variable.first) != variable.second; });
  return variables;
}

}  // namespace clrig
