// Follows the arguments that are set on each kernel object.
#include <cstring>
#include <set>
#include <span>

#include "benchmarks/layers/capture/capture.hpp"
#include "benchmarks/layers/queries.hpp"

namespace clrig::layer::capture {
namespace {

struct FollowedKernel {
  KernelState state;
  // Each argument's address space. Zero if the driver does not tell.
  std::vector<cl_kernel_arg_address_qualifier> address_spaces;
};

struct LiveKernels {
  std::map<cl_kernel, FollowedKernel> kernels;
  std::set<cl_sampler> samplers;
};

// Never freed: calls may arrive while the process exits.
LiveKernels& live_kernels() {
  static auto* const state = new LiveKernels;
  return *state;
}

// OpenCL C's name of the type that a pointer points to, or of a value's type.
std::string plain_type(const std::string& reported) {
  Words words = split(reported.substr(0, reported.find('*')), ' ');
  std::erase_if(words, [](const std::string& word) {
    return word.empty() || word == "const" || word == "volatile" || word == "restrict";
  });
  if (words.empty() || words[0] != "unsigned") return join(words, " ");
  return 'u' + (words.size() > 1 ? words[1] : "int");
}

// Variables at program scope carry state from one launch to the next. Some drivers count constants among
// them, so the language version must allow variables too.
bool has_global_variables(cl_program program) {
  const auto devices =
      array_of<cl_device_id>(below().clGetProgramInfo, program, cl_program_info{CL_PROGRAM_DEVICES});
  return std::ranges::any_of(devices, [&](cl_device_id device) {
    std::size_t bytes = 0;
    below().clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, sizeof bytes,
                                  &bytes, nullptr);
    const std::string options = text_of(below().clGetProgramBuildInfo, program, device,
                                        cl_program_build_info{CL_PROGRAM_BUILD_OPTIONS});
    return bytes > 0 && contains(options, "-cl-std=CL") && !contains(options, "-cl-std=CL1");
  });
}

FollowedKernel describe_kernel(cl_kernel kernel) {
  FollowedKernel followed;
  KernelState& state = followed.state;
  state.name = text_of(below().clGetKernelInfo, kernel, cl_kernel_info{CL_KERNEL_FUNCTION_NAME});
  cl_program program = nullptr;
  cl_uint count = 0;
  below().clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), static_cast<void*>(&program),
                          nullptr);
  below().clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
  state.program = built_program(program);
  if (program != nullptr && has_global_variables(program))
    state.program.obstacle = "its program has variables in global memory, whose state cannot be read";
  state.counters = &recorder().page->counters_of(state.program.id, state.name);
  state.arguments.resize(count);
  followed.address_spaces.resize(count);
  for (cl_uint i = 0; i < count; ++i) {
    const auto text = [&](cl_kernel_arg_info what) {
      return text_of(below().clGetKernelArgInfo, kernel, i, what);
    };
    // pocl puts this before any name that is also a built-in function's.
    const std::string name = text(CL_KERNEL_ARG_NAME);
    state.arguments[i].traced = {.name = name.substr(name.starts_with("_cl_") ? 4 : 0),
                                 .type = plain_type(text(CL_KERNEL_ARG_TYPE_NAME))};
    cl_kernel_arg_type_qualifier qualifiers = 0;
    below().clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers,
                               nullptr);
    state.arguments[i].is_const = (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0;
    below().clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof(cl_uint),
                               &followed.address_spaces[i], nullptr);
  }
  return followed;
}

// Calls `use` with the kernel's entry, under the lock. A kernel is described when it is first used.
auto with_kernel(cl_kernel kernel, const auto& use) {
  auto& kernels = live_kernels().kernels;
  std::unique_lock lock(recorder().mutex);
  if (!kernels.contains(kernel)) {
    lock.unlock();
    const FollowedKernel described = describe_kernel(kernel);
    lock.lock();
    kernels.try_emplace(kernel, described);
  }
  return use(kernels.at(kernel));
}

// A new kernel may have the handle of one that is gone.
cl_kernel forget_kernel(cl_kernel kernel) {
  const std::scoped_lock lock(recorder().mutex);
  live_kernels().kernels.erase(kernel);
  return kernel;
}

cl_sampler note_sampler(cl_sampler sampler) {
  const std::scoped_lock lock(recorder().mutex);
  if (sampler != nullptr) live_kernels().samplers.insert(sampler);
  return sampler;
}

bool is_sampler(cl_sampler handle) {
  const std::scoped_lock lock(recorder().mutex);
  return live_kernels().samplers.contains(handle);
}

trace::SamplerSettings settings_of(cl_sampler sampler) {
  const auto ask = [&](cl_sampler_info name) {
    return query<cl_uint>(below().clGetSamplerInfo, sampler, name);
  };
  return {ask(CL_SAMPLER_NORMALIZED_COORDS) != 0, ask(CL_SAMPLER_ADDRESSING_MODE),
          ask(CL_SAMPLER_FILTER_MODE)};
}

// Without an address space, a handle is known by its value.
SetArgument classified(const trace::TracedArgument& declared, cl_uint space, size_t size,
                       const void* value) try {
  SetArgument set{.traced = {.name = declared.name, .type = declared.type}, .is_set = true};
  void* handle = nullptr;
  if (value != nullptr && size == sizeof handle) std::memcpy(static_cast<void*>(&handle), value, size);
  const bool is_pointer = space == CL_KERNEL_ARG_ADDRESS_GLOBAL || space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
  if (value == nullptr && !is_pointer && (space != 0 || size != sizeof handle)) {
    set.traced.kind = trace::ArgumentKind::local;
    set.traced.size = size;
  } else if (handle != nullptr &&
             (declared.type == "sampler_t" || (space == 0 && is_sampler(static_cast<cl_sampler>(handle))))) {
    set.traced.kind = trace::ArgumentKind::sampler;
    set.traced.sampler = settings_of(static_cast<cl_sampler>(handle));
  } else if (handle != nullptr && (is_pointer || declared.type.starts_with("image") ||
                                   (space == 0 && is_memory_object(static_cast<cl_mem>(handle))))) {
    set.traced.kind = trace::ArgumentKind::memory;
    set.memory = static_cast<cl_mem>(handle);
  } else {
    set.traced.value.resize(size);
    if (value != nullptr) std::memcpy(set.traced.value.data(), value, size);
    set.is_set = declared.type != "queue_t";
  }
  return set;
} catch (const NotRecordable&) {
  return {declared};
}

void store_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value,
                    const void* svm = nullptr) {
  const auto declared = with_kernel(kernel, [&](const FollowedKernel& followed) {
    return index < followed.address_spaces.size()
               ? std::optional(
                     std::pair(followed.state.arguments[index].traced, followed.address_spaces[index]))
               : std::nullopt;
  });
  if (!declared) return;
  SetArgument set = classified(declared->first, declared->second, size, value);
  set.svm = svm;
  with_kernel(kernel, [&](FollowedKernel& followed) {
    set.is_const = followed.state.arguments[index].is_const;
    followed.state.arguments[index] = std::move(set);
  });
}

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  const cl_int code = recorder().next.clSetKernelArg(kernel, index, size, value);
  if (code == CL_SUCCESS) store_argument(kernel, index, size, value);
  return code;
}

cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void* pointer) {
  const cl_int code = recorder().next.clSetKernelArgSVMPointer(kernel, index, pointer);
  const void* const null = nullptr;
  if (code == CL_SUCCESS)
    store_argument(kernel, index, sizeof null, static_cast<const void*>(&null), pointer);
  return code;
}

cl_kernel clone_kernel(cl_kernel original, cl_int* code) {
  cl_kernel clone = recorder().next.clCloneKernel(original, code);
  if (clone != nullptr)
    with_kernel(original, [&](const FollowedKernel& followed) { live_kernels().kernels[clone] = followed; });
  return clone;
}

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count) {
  cl_uint made = 0;
  const cl_int code = recorder().next.clCreateKernelsInProgram(program, room, kernels, &made);
  if (code != CL_SUCCESS) return code;
  if (count != nullptr) *count = made;
  if (kernels != nullptr) std::ranges::for_each(std::span(kernels, made), forget_kernel);
  return code;
}

cl_int release_kernel(cl_kernel kernel) {
  cl_uint references = 0;
  below().clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof references, &references, nullptr);
  if (references == 1) forget_kernel(kernel);
  return recorder().next.clReleaseKernel(kernel);
}

}  // namespace

trace::KernelCounters& counters_of(cl_kernel kernel) {
  return *with_kernel(kernel, [](const FollowedKernel& followed) { return followed.state.counters; });
}

KernelState state_of(cl_kernel kernel) {
  return with_kernel(kernel, [](const FollowedKernel& followed) { return followed.state; });
}

void follow_kernel_arguments(cl_icd_dispatch& table) {
  table.clCreateKernel = [](auto... given) {
    return forget_kernel(recorder().next.clCreateKernel(given...));
  };
  table.clCreateKernelsInProgram = create_kernels;
  table.clCloneKernel = clone_kernel;
  table.clReleaseKernel = release_kernel;
  table.clSetKernelArg = set_argument;
  table.clSetKernelArgSVMPointer = set_svm_argument;
  table.clCreateSampler = [](auto... given) {
    return note_sampler(recorder().next.clCreateSampler(given...));
  };
  table.clCreateSamplerWithProperties = [](auto... given) {
    return note_sampler(recorder().next.clCreateSamplerWithProperties(given...));
  };
}

}  // namespace clrig::layer::capture
