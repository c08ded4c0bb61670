// The part of the layer that records a program's launches. See harness/trace/spool.hpp. Its own calls go to
// below(), so that they are neither counted nor affected by planted faults.
#pragma once

#include <mutex>
#include <stdexcept>

#include "benchmarks/layers/dispatch.hpp"
#include "harness/os/system.hpp"
#include "harness/trace/spool.hpp"

namespace clrig::layer::capture {

// Puts the recorder above whatever `table` holds, if the environment names a spool folder.
void record_launches(cl_icd_dispatch& table);

// Says why a launch cannot be recorded, as a clause. The launch itself still goes ahead.
class NotRecordable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Recorder {
  trace::SpoolFolder folder;
  trace::ChunkStore store;
  trace::SpoolPage* page;
  Descriptor journal;
  // What the hooks pass their calls on to.
  cl_icd_dispatch next;
  // Guards the hooks' tables of handles. It is never held across a call to the driver.
  std::mutex mutex;
};

Recorder& recorder();
void write_journal(const trace::SpoolLine& line);
// Runs something that writes to the spool. If that fails, the harness is told, and the program is not.
void guard_writes(const auto& write) {
  try {
    write();
  } catch (const std::system_error& error) {
    recorder().page->write_error = error.code().value();
  }
}
// Throws NotRecordable unless a query of the layer's own has succeeded.
void require_success(cl_int code, const char* call);

template <class Value, class Handle>
Value query(cl_int (*function)(Handle, cl_uint, size_t, void*, size_t*), Handle handle, cl_uint name) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): OpenCL's handles are pointers
  require_success(function(handle, name, sizeof value, static_cast<void*>(&value), nullptr), "a query");
  return value;
}

// programs.cpp
struct BuiltProgram {
  trace::ChunkId id;
  // Why its launches cannot be recorded.
  std::optional<std::string> obstacle;
};
void follow_programs(cl_icd_dispatch& table);
BuiltProgram built_program(cl_program program);

// includes.cpp
// Adds a source to the program, with the headers that it includes. `embedded` are those that clCompileProgram
// was given, by name. Throws NotRecordable.
void add_source(const std::string& source, const std::string& options,
                const std::map<std::string, std::string>& embedded, trace::TracedProgram& program);

// memory_objects.cpp
struct SvmAllocation {
  char* begin = nullptr;
  std::size_t size = 0;
  cl_svm_mem_flags flags = 0;
};
void follow_memory_objects(cl_icd_dispatch& table);
bool is_memory_object(cl_mem handle);
// The allocation that an address lies in.
std::optional<SvmAllocation> svm_allocation_at(std::uintptr_t address);
// Whether any aligned word of the bytes is an address in SVM, which would be wrong in another process.
bool has_svm_address(std::string_view bytes);

// kernels.cpp
struct SetArgument {
  // As it is to be recorded, unless it is memory or SVM.
  trace::TracedArgument traced;
  cl_mem memory = nullptr;
  const void* svm = nullptr;
  bool is_set = false;
  // Whether the kernel declares it as a pointer to const.
  bool is_const = false;
};
struct KernelState {
  std::string name;
  BuiltProgram program;
  trace::KernelCounters* counters = nullptr;
  std::vector<SetArgument> arguments;
};
void follow_kernel_arguments(cl_icd_dispatch& table);
// All that a launch needs if it is not sampled.
trace::KernelCounters& counters_of(cl_kernel kernel);
KernelState state_of(cl_kernel kernel);

// snapshot.cpp
// A launch's arguments, and where the memory lies that they point to.
class Snapshot {
 public:
  // Throws NotRecordable, as the other members do.
  Snapshot(const KernelState& kernel, trace::TracedLaunch launch);

  // Both read the memory through that queue, and return the launch as far as it is known.
  const trace::TracedLaunch& read_before(cl_command_queue queue);
  const trace::TracedLaunch& read_after(cl_command_queue queue);
  [[nodiscard]] std::uint64_t bytes() const;

 private:
  // A part of a buffer or of an SVM allocation, or a whole image.
  struct Region {
    cl_mem memory = nullptr;
    char* svm = nullptr;
    std::size_t begin = 0;
    std::size_t end = 0;
    trace::TracedMemory traced;
    // The buffer that an image was made from.
    cl_mem backing = nullptr;
    bool is_const = false;

    [[nodiscard]] bool overlaps(const Region& other) const {
      return memory == other.memory && svm == other.svm && begin < other.end && other.begin < end;
    }
  };

  static Region region_of(const SetArgument& argument);
  static trace::Content read(cl_command_queue queue, const Region& region);
  void add_region(Region region);

  trace::TracedLaunch launch_;
  std::vector<Region> regions_;
};

// launches.cpp
void follow_launches(cl_icd_dispatch& table);

}  // namespace clrig::layer::capture
