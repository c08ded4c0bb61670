#include "harness/cli/size_options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/sizing_text.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/results/reader.hpp"

namespace clrig::size_command {
namespace {

struct SizeCommand : SizeOptions {
  Words runs;
  std::string demand;
  Flag expect;
  bool json = false;
};

Exit execute(const SizeCommand& command) {
  sizing::SizingRequest question = sizing_request_of(command.demand, command);
  question.expectations = read_expectations(command.expect);
  const sizing::Sizing sizing = size_fleet(read_runs(command.runs), question);
  print_document(document_of(sizing), command.json);
  if (sizing.options.empty()) return sizing.rejected.empty() ? Exit::unable : Exit::finding;
  if (sizing.incomplete) {
    throw std::runtime_error(
        R"(a run is incomplete, and its missing trials could change this; finish it with "clrig run --resume")");
  }
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<SizeCommand>(app, "size", "Say how many devices serve a demand, from measured sweeps")
      .option("runs", "", &SizeCommand::runs, "Runs of `contention`, flat out or paced, and of `ceiling`")
      .option("--demand", "RATE", &SizeCommand::demand, demand_help)
      .with(add_size_options)
      .option("--expect", "FILE", &SizeCommand::expect,
              "A file of known failures, which the sizing leaves out")
      .flag("--json", &SizeCommand::json, json_help);
}

const RegisterSubcommand registration("size", define);

}  // namespace
}  // namespace clrig::size_command
