#include "harness/protocol/command.hpp"

#include <fmt/format.h>

#include "harness/protocol/json.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// "ns/day" gives "ns_per_day".
std::string metric_name_for(const std::string& unit) {
  std::string name;
  for (const char letter : unit) {
    if (is_ascii_alphanumeric(letter)) {
      name += letter;
    } else if (letter == '/' || letter == ' ') {
      name += letter == '/' ? "_per_" : "_";
    } else {
      name += fmt::format("x{:x}", static_cast<unsigned char>(letter));
    }
  }
  return name;
}

}  // namespace

std::string Command::description() const {
  Json json = encode(*this);
  // A CI job's folder may change from run to run.
  json["folder"] = "";
  json.erase("secrets");
  // Stored runs hold a digest of this text, so a key that is not given must not change it.
  json["kernels"] = kernels.value_or(1);
  if (!junit) json.erase("junit");
  if (!devices) json.erase("devices");
  return dump(json);
}

WorkloadInfo command_info() {
  const std::string reason =
      "each execution of your program is a process, and makes its own contexts and queues";
  return {.name = command_workload,
          .version = 1,
          .help = "One checked execution of your own program, which the plan names or which follows --",
          .axes = {{.name = command_axis,
                    .type = AxisType::command,
                    .standard = "",
                    .help = "The name of the program in the plan"},
                   optional_axis(
                       boolean_axis("accelerate", true, "False for a program that must run no kernel"))},
          .rate = {"executions_per_s", "executions/s", Better::higher, "Checked executions a second"},
          .metrics = {{"execution_s", "s", Better::lower, "Time from a program's launch to its exit"},
                      {"check_s", "s", Better::neither, "Time spent checking an execution after it exits"},
                      {"kernels_per_execution", "", Better::neither, "Kernels that an execution completed"},
                      {"peak_memory_mib", "MiB", Better::lower,
                       "The largest resident set of any of its processes"}},
          .observed = true,
          .cannot_share = {{"contexts", reason}, {"queues", reason}}};
}

Metric rate_metric_of(const Command& command) {
  const std::string unit = command.unit.value_or("");
  if (command.figure) {
    return {"figure_" + metric_name_for(unit), unit, Better::higher,
            "The programs' own figures, added up over those that were computing at once", true};
  }
  if (!command.work) return command_info().rate;
  return {"work_" + metric_name_for(unit + "/s"), unit + "/s", Better::higher,
          "Checked work a second, start-up included"};
}

}  // namespace clrig
