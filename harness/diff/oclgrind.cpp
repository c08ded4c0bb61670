#include "harness/diff/oclgrind.hpp"

#include "harness/os/environment.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

// A process that uses the CPU gets `busy_allowance` times this.
constexpr Seconds simulation_hang_after{4};

// An error's first line says what it is, and a later one where. Those that begin as `harmless` do are
// skipped.
std::optional<std::string> first_error_in(const std::string& log, const Words& harmless) {
  constexpr std::array beginnings{"Invalid ",
                                  "Unaligned ",
                                  "Read-write data race",
                                  "Write-write data race",
                                  "Uninitialized ",
                                  "Work-group divergence",
                                  "Controlflow depends on",
                                  "Instruction depends on",
                                  "Index ("};
  std::optional<std::string> error;
  for (const std::string& line : split(log, '\n')) {
    if (!error && starts_with_any(line, beginnings) && !starts_with_any(line, harmless))
      error = line.substr(0, std::min(line.find(" at "), line.find(" address 0x")));
    if (const auto at = line.find("At line "); error && at != std::string::npos)
      return *error + " at line " + split(line.substr(at + 8), ' ')[0];
  }
  return error;
}

Words harmless_errors(const std::string& source, const KernelFinding& finding) {
  // Idle work-items often copy uninitialised values to local memory, which does no harm by itself.
  Words harmless{"Uninitialized value written to local"};
  // Copying a struct copies its padding, and no value that is written can crash a kernel.
  if (!finding.mismatch || finding.mismatch->layout.has_padding())
    harmless.emplace_back("Uninitialized value written");
  // A loop around a compare-and-swap starts with a plain read, whose value the swap then checks.
  if (contains(source, "cmpxchg")) harmless.emplace_back("Read-write data race at global");
  return harmless;
}

}  // namespace

std::unique_ptr<Oclgrind> Oclgrind::find() try {
  for (const fs::path& program : find_programs("oclgrind")) {
    const fs::path prefix = fs::canonical(program).parent_path().parent_path();
    for (const char* folder : {"lib/oclgrind", "lib", "lib64"}) {
      const fs::path library = prefix / folder / "liboclgrind-rt-icd.so";
      if (!fs::exists(library)) continue;
      // Its default limits are lower than a real device's.
      return std::make_unique<Oclgrind>(Driver{.name = "Oclgrind",
                                               .path = library,
                                               .env = {{"OCLGRIND_DATA_RACES", "1"},
                                                       {"OCLGRIND_MAX_ERRORS", "10000"},
                                                       {"OCLGRIND_MAX_WGSIZE", "8192"},
                                                       {"OCLGRIND_LOCAL_MEM_SIZE", "4194304"},
                                                       {"OCLGRIND_CONSTANT_MEM_SIZE", "268435456"},
                                                       {"OCLGRIND_GLOBAL_MEM_SIZE", "2147483648"}}});
    }
  }
  return nullptr;
} catch (const std::runtime_error&) {
  return nullptr;
}

Oclgrind::Oclgrind(const Driver& driver)
    : drivers_({driver}, default_hang_after), side_(side_of(drivers_, driver.name, {})) {
  side_.config.hang_after = simulation_hang_after;
}

OclgrindVerdict Oclgrind::check(const trace::ChunkStore& store, const trace::ChunkId& launch,
                                const trace::DeviceTraits& recorded_on, const KernelFinding& finding) {
  const fs::path log = store.folder() / "oclgrind.log";
  Environment& variables = side_.config.driver.environment;
  variables["OCLGRIND_LOG"] = log;
  const trace::TracedLaunch traced = store.launch(launch);
  const Words harmless = harmless_errors(trace::all_source_of(store.program(traced.program), store), finding);
  const bool has_image =
      std::ranges::any_of(traced.memories, [](const auto& memory) { return memory.image.has_value(); });
  OclgrindVerdict verdict;
  // Its check for uninitialised values crashes on some kernels and fills the log on others, which are then
  // run without it.
  for (const bool checks_uninitialized : {true, false}) {
    // That check takes whatever is read from an image for uninitialised.
    if (checks_uninitialized && has_image) continue;
    variables["OCLGRIND_UNINITIALIZED"] = checks_uninitialized ? "1" : "0";
    // The optimiser makes undefined values of its own, which that check would report.
    variables["OCLGRIND_BUILD_OPTIONS"] = checks_uninitialized ? "-cl-opt-disable" : "";
    fs::remove(log);
    const Replayed replayed = replay_one(side_, store, trace::ReplayMode::run, launch, recorded_on);
    const std::string errors = read_file(log).value_or("");
    verdict = {first_error_in(errors, harmless)};
    if (verdict.error) break;
    const bool is_too_slow = replayed.failed && replayed.failed->outcome == Outcome::hang;
    const bool is_incomplete =
        contains(errors, "suppressing further errors") || contains(errors, "FATAL ERROR");
    if (replayed.answer && !replayed.answer->skipped && !is_incomplete) {
      verdict.launch = replayed.answer->launch;
    } else if (is_too_slow) {
      verdict.obstacle = "it takes too long there";
    } else {
      verdict.obstacle = replayed.has_run() ? split(trim(errors), '\n')[0] : replayed.obstacle();
    }
    if (verdict.launch || is_too_slow || (replayed.failed && replayed.failed->failure.phase == Phase::build))
      break;
  }
  return verdict;
}

}  // namespace clrig::diff
