// Builds a trace's programs and runs its launches, on one device.
#pragma once

#include "benchmarks/worker/session.hpp"
#include "harness/trace/chunk_store.hpp"
#include "harness/trace/element_layout.hpp"

namespace clrig::replay {

// The bytes of each of a launch's memory objects.
using Memories = std::vector<std::string>;

// Changes to a program, for an experiment. They apply to each of its sources.
struct ProgramEdit {
  std::string prologue;
  std::string epilogue;
  // Removes the options for relaxed math if there are any, and otherwise adds one.
  bool toggles_relaxed_math = false;

  auto operator<=>(const ProgramEdit&) const = default;
};

bool has_relaxed_math(const trace::TracedProgram& program);
trace::DeviceTraits traits_of(const FoundDevice& device);

class Replayer {
 public:
  // Changes the working folder to a new one in the trial's, where the programs' headers are written.
  // `other_device` is the one that the programs were written for, if that is not this one.
  Replayer(const FoundDevice& device, trace::ChunkStore store,
           std::optional<trace::DeviceTraits> other_device, bool adds_argument_info = false);

  // Builds the program unless it has been. Throws WorkFailed: `unsupported` if it is for another kind of
  // device.
  cl_program program(const trace::ChunkId& id);
  // Null if the program has no source, or does not build with that edit.
  cl_program edited_program(const trace::ChunkId& id, const ProgramEdit& edit);
  // An edit that gives the source the other device's extension macros. Absent if it tests none that differs.
  [[nodiscard]] std::optional<ProgramEdit> other_devices_extensions(const std::string& source) const;

  // The memory before the launch, or after it.
  [[nodiscard]] Memories inputs_of(const trace::TracedLaunch& launch);
  [[nodiscard]] Memories results_of(const trace::TracedLaunch& launch);

  [[nodiscard]] const trace::ChunkStore& store() const { return store_; }
  [[nodiscard]] const Session& session() const { return session_; }
  [[nodiscard]] const FoundDevice& device() const { return device_; }
  [[nodiscard]] bool has_other_device() const { return other_device_.has_value(); }
  [[nodiscard]] bool has_other_kind_of_device() const {
    return other_device_ && !other_device_->is_same_kind_as(traits_);
  }

 private:
  // Valid until the next call.
  const std::string& bytes_of(const trace::Content& content);
  cl_program built(const trace::ChunkId& id, const ProgramEdit& edit);
  [[nodiscard]] cl::Handle<cl_program> create(const trace::CompilationUnit& unit,
                                              const ProgramEdit& edit) const;
  [[nodiscard]] cl::Handle<cl_program> build(const trace::TracedProgram& traced,
                                             const ProgramEdit& edit) const;
  [[nodiscard]] std::optional<std::string> dependence_on_other_device(
      const trace::TracedProgram& traced) const;

  FoundDevice device_;
  Session session_;
  trace::ChunkStore store_;
  trace::DeviceTraits traits_;
  std::optional<trace::DeviceTraits> other_device_;
  bool adds_argument_info_;
  std::map<std::pair<trace::ChunkId, ProgramEdit>, cl::Handle<cl_program>> programs_;
  // Why each of these programs is not for this device.
  std::map<trace::ChunkId, std::string> unbuildable_;
  // By the ids of their chunks.
  std::map<std::string, std::string> contents_;
  std::size_t content_bytes_ = 0;
};

}  // namespace clrig::replay
