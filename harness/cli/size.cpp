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
  sizing::SizingRequest request = sizing_request_of(command.demand, command);
  request.expectations = read_expectations(command.expect);
  const sizing::Sizing sizing = size_fleet(read_runs(command.runs), request);
  print_document(document_of(sizing), command.json);
  if (sizing.options.empty()) return sizing.rejected.empty() ? Exit::unable : Exit::finding;
  if (sizing.incomplete) {
    throw std::runtime_error(
        R"(a run is incomplete, and its missing trials could change this; finish it with "clrig run --resume")");
  }
  return Exit::ok;
}

void add_options(const Parser& parser, SizeCommand& command) {
  parser.option("runs", "", command.runs, "Runs of `contention`, flat out or paced, and of `ceiling`");
  parser.option("--demand", "RATE", command.demand, demand_help);
  add_size_options(parser, command);
  parser.option("--expect", "FILE", command.expect, "A file of known failures, which the sizing leaves out");
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration("size", "Say how many devices serve a demand, from measured sweeps",
                                      add_options);

}  // namespace
}  // namespace clrig::size_command
