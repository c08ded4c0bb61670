// The user's own program as a workload. docs/command.md describes each field.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/protocol/axes.hpp"

namespace clrig {

struct Command {
  std::vector<std::string> run;
  std::map<std::string, std::string> env;
  // Absolute, or it begins with {scratch}.
  std::string folder;
  double time_limit_s = 600;
  // The work done is one execution, unless `work` gives an amount for each, or the pattern `figure` finds a
  // rate in the output.
  std::optional<double> work;
  std::optional<std::string> figure;
  std::optional<std::string> unit;
  // The checks of an execution. The digest is of standard output, unless `output` names a file in the scratch
  // folder.
  int status = 0;
  // The least number of completed kernels. By default a test needs none, and a measured program one.
  std::optional<std::int64_t> kernels;
  std::optional<std::string> digest;
  std::optional<std::string> output;
  std::optional<std::string> number;
  std::optional<double> expect;
  std::optional<double> tolerance;
  std::vector<std::string> check;
  // The files in the scratch folder that have a test suite's results, as a shell pattern.
  std::optional<std::string> junit;
  // How many devices the program is shown, if not one.
  std::optional<std::int64_t> devices;
  // Whether the program may pass although clrig's OpenCL layer could not observe it.
  bool unobserved = false;
  // For each "<secret>" in `run`, `check` and `env`, in that order, the environment variable that has its
  // value.
  std::vector<std::string> secrets;

  // The command's identity on any host: every field except `folder` and `secrets`.
  [[nodiscard]] std::string description() const;
  bool operator==(const Command& other) const {
    return folder == other.folder && description() == other.description();
  }

  [[nodiscard]] bool checks_result() const { return digest || number || junit || !check.empty(); }

  static void fields(auto& self, auto&& field) {
    field("run", self.run);
    field("env", self.env);
    field("folder", self.folder);
    field("time_limit_s", self.time_limit_s);
    field("work", self.work);
    field("figure", self.figure);
    field("unit", self.unit);
    field("status", self.status);
    field("kernels", self.kernels);
    field("digest", self.digest);
    field("output", self.output);
    field("number", self.number);
    field("expect", self.expect);
    field("tolerance", self.tolerance);
    field("check", self.check);
    field("junit", self.junit);
    field("devices", self.devices);
    field("unobserved", self.unobserved);
    field("secrets", self.secrets);
  }
};

// Replaced in `run`, `env`, `folder` and `check`. Other braces are left alone.
inline constexpr const char* index_placeholder = "{index}";
inline constexpr const char* scratch_placeholder = "{scratch}";

WorkloadInfo command_info();

// The command's throughput metric. It is named after its unit, so that one name has one meaning in any run.
Metric rate_metric_of(const Command& command);

}  // namespace clrig
