// What `clrig diff` finds. docs/traces.md describes the JSON.
#pragma once

#include "harness/protocol/outcome.hpp"
#include "harness/trace/tolerance.hpp"
#include "harness/util/aliases.hpp"
#include "harness/util/errors.hpp"

namespace clrig::diff {

enum class FindingKind : std::uint8_t { wrong_result, crash, hang, api_error, slower, slower_build };
constexpr auto names_of(FindingKind /*tag*/) {
  return std::array{"wrong-result", "crash", "hang", "api-error", "slower", "slower-build"};
}

FindingKind kind_of(Outcome failure);

// How much slower a launch or a build has become.
struct Slowdown {
  double good_seconds = 0;
  double bad_seconds = 0;
  // The time that it adds to one execution of the program.
  double cost_seconds = 0;
};

struct KernelFinding {
  FindingKind kind = FindingKind::wrong_result;
  std::optional<std::string> kernel;
  std::optional<std::uint64_t> launch;
  std::optional<std::size_t> argument;
  std::optional<double> ratio;
  std::optional<std::string> reproducer;
  std::string message;
  // What further experiments showed, in sentences.
  Words notes;
  // The changes to the build options that make the fault go away.
  Words cured_by;

  // The rest is not in the JSON. `record` is the launch that shows the fault, with the right results. It is
  // empty for a fault that only the program itself shows.
  trace::ChunkId record;
  std::optional<trace::Mismatch> mismatch;
  std::optional<Failure> failure;
  std::optional<Slowdown> slowdown;
  // The program's source, as the reproducer has it.
  std::string source;

  [[nodiscard]] bool is_slowdown() const { return kind >= FindingKind::slower; }
  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("kernel", self.kernel);
    field("launch", self.launch);
    field("argument", self.argument);
    field("ratio", self.ratio);
    field("reproducer", self.reproducer);
    field("message", self.message);
    field("notes", self.notes);
    field("cured_by", self.cured_by);
  }
};

struct DiffResult {
  // All that the program made, and those among them that ran on the suspect driver.
  std::uint64_t launches = 0;
  std::uint64_t replayed = 0;
  trace::TraceOrigin good;
  trace::TraceOrigin bad;
  // Earliest first.
  std::vector<KernelFinding> findings;
  // What is neither cleared nor blamed on the driver.
  std::vector<trace::Omission> undecided;
  Words notes;
  // The folder that has the report and the reproducers.
  std::string folder;

  [[nodiscard]] bool is_emulated() const { return good.emulated || bad.emulated; }
  [[nodiscard]] Exit status() const;

  static void fields(auto& self, auto&& field) {
    field("launches", self.launches);
    field("findings", self.findings);
    field("replayed", self.replayed);
    field("undecided", self.undecided);
    field("notes", self.notes);
    field("good", self.good);
    field("bad", self.bad);
    field("folder", self.folder);
  }
};

}  // namespace clrig::diff
