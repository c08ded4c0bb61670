#include "benchmarks/layers/observe_activity.hpp"

#include <span>

#include "benchmarks/layers/queries.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/program_activity.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

constexpr std::uint32_t most_failed_builds_kept = 16;
constexpr std::size_t longest_build_text = std::size_t{8} << 20U;

// These are set once and never freed, since calls may arrive while the process exits.
cl_icd_dispatch unfollowed;
ProgramActivity* activity = nullptr;
const fs::path* builds_folder = nullptr;

std::string source_of(std::span<const cl_program> programs) {
  std::string source;
  for (auto* program : programs)
    source += text_of(below().clGetProgramInfo, program, cl_program_info{CL_PROGRAM_SOURCE});
  return source;
}

std::string log_of(cl_program program) {
  std::string log;
  if (program == nullptr) return log;
  for (auto* device :
       array_of<cl_device_id>(below().clGetProgramInfo, program, cl_program_info{CL_PROGRAM_DEVICES}))
    log +=
        text_of(below().clGetProgramBuildInfo, program, device, cl_program_build_info{CL_PROGRAM_BUILD_LOG});
  return log;
}

// The source and options are written before the call, which may never return, and are removed if it succeeds.
class ObservedBuild {
 public:
  ObservedBuild(std::string_view call, std::span<const cl_program> inputs, const char* options)
      : number_(activity->build_count++), is_kept_(activity->failed_build_count < most_failed_builds_kept) {
    const std::string_view given = options != nullptr ? options : "";
    if (number_ < activity->builds.size()) entry_ = &activity->builds.at(number_);
    store_text(call, entry_->call);
    store_text(given, entry_->options);
    keep("source.cl", source_of(inputs));
    keep("options.txt", given);
    began_ = Clock::now();
  }

  void end(cl_int code, cl_program result) const {
    entry_->seconds = Seconds(Clock::now() - began_).count();
    entry_->code = code;
    entry_->has_returned = true;
    if (code != CL_SUCCESS) {
      ++activity->failed_build_count;
      keep("log.txt", log_of(result));
      return;
    }
    progress_page().user_program.execution.has_built = true;
    std::error_code ignored;
    for (const char* name : {"source.cl", "options.txt"}) fs::remove(file(name), ignored);
  }

 private:
  [[nodiscard]] fs::path file(const char* name) const {
    return *builds_folder / ("build-" + std::to_string(number_) + '-' + name);
  }

  void keep(const char* name, std::string_view text) const try {
    if (is_kept_) write_file(file(name), text.substr(0, longest_build_text));
  } catch (const std::system_error&) {
    // The program must not notice that the layer could not write.
    return;
  }

  std::uint32_t number_;
  bool is_kept_;
  BuildEntry unlisted_{};
  BuildEntry* entry_ = &unlisted_;
  Time began_;
};

// A build's callback may release the program before its log has been read.
std::unique_ptr<_cl_program, decltype(cl_icd_dispatch::clReleaseProgram)> hold(cl_program program) {
  return {below().clRetainProgram(program) == CL_SUCCESS ? program : nullptr, below().clReleaseProgram};
}

using BuildCallback = void(CL_CALLBACK*)(cl_program, void*);

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                     BuildCallback notify, void* data) {
  if (program == nullptr) return unfollowed.clBuildProgram(program, count, devices, options, notify, data);
  const ObservedBuild build("clBuildProgram", {&program, 1}, options);
  const auto held = hold(program);
  const cl_int code = unfollowed.clBuildProgram(program, count, devices, options, notify, data);
  build.end(code, held.get());
  return code;
}

cl_int compile_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                       cl_uint header_count, const cl_program* headers, const char** header_names,
                       BuildCallback notify, void* data) {
  const ObservedBuild build("clCompileProgram", {&program, program != nullptr ? 1U : 0U}, options);
  const auto held = hold(program);
  const cl_int code = unfollowed.clCompileProgram(program, count, devices, options, header_count, headers,
                                                  header_names, notify, data);
  build.end(code, held.get());
  return code;
}

cl_program link_program(cl_context context, cl_uint count, const cl_device_id* devices, const char* options,
                        cl_uint input_count, const cl_program* inputs, BuildCallback notify, void* data,
                        cl_int* code) {
  const ObservedBuild build("clLinkProgram", {inputs, inputs != nullptr ? input_count : 0U}, options);
  cl_program linked =
      unfollowed.clLinkProgram(context, count, devices, options, input_count, inputs, notify, data, code);
  // The observer above this always asks for the code.
  build.end(*code, notify == nullptr ? linked : nullptr);
  return linked;
}

}  // namespace

void follow_builds(cl_icd_dispatch& table) {
  const ProgramFolder folder(environment_variable(progress_variable).value_or(""));
  activity = open_shared<ProgramActivity>(folder.activity()).release();
  builds_folder = new fs::path(folder.builds());
  unfollowed = table;
  table.clBuildProgram = build_program;
  table.clCompileProgram = compile_program;
  table.clLinkProgram = link_program;
}

void count_launch(cl_kernel kernel) {
  const std::string name = text_of(below().clGetKernelInfo, kernel, cl_kernel_info{CL_KERNEL_FUNCTION_NAME});
  const std::size_t hash = std::hash<std::string>{}(name) | 1U;
  constexpr std::size_t most_probes = 64;
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    KernelEntry& entry = activity->kernels.at(((hash >> 1U) + probe) % activity->kernels.size());
    if (std::size_t free = 0; entry.hash == free && entry.hash.compare_exchange_strong(free, hash))
      store_text(name, entry.name);
    if (entry.hash != hash) continue;
    ++entry.launches;
    return;
  }
  ++activity->other_launches;
}

}  // namespace clrig::layer
