#include "benchmarks/layers/capture/capture.hpp"

#include "harness/os/files.hpp"
#include "harness/os/shared_memory.hpp"
#include "harness/protocol/opencl_names.hpp"

namespace clrig::layer::capture {
namespace {

// Never freed: calls may arrive while the process exits.
Recorder* the_recorder = nullptr;

}  // namespace

Recorder& recorder() {
  return *the_recorder;
}

void write_journal(const trace::SpoolLine& line) {
  write_all(recorder().journal, trace::to_json(line) + '\n', recorder().folder.journal());
}

void require_success(cl_int code, const char* call) {
  if (code != CL_SUCCESS) {
    throw NotRecordable(std::string("the driver gave ") + error_name(code).value_or(std::to_string(code)) +
                        " for " + call + " that recording needs");
  }
}

void record_launches(cl_icd_dispatch& table) {
  const auto path = environment_variable(trace::spool_variable);
  if (!path) return;
  const trace::SpoolFolder folder{*path};
  the_recorder = new Recorder{folder, trace::ChunkStore(folder.path),
                              open_shared<trace::SpoolPage>(folder.page()).release(),
                              open_to_append(folder.journal()), table};
  follow_programs(table);
  follow_memory_objects(table);
  follow_kernel_arguments(table);
  follow_launches(table);
}

}  // namespace clrig::layer::capture
