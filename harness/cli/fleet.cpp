#include "harness/cli/flags.hpp"
#include "harness/cli/fleet_runs.hpp"
#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/fleet_text.hpp"

namespace clrig::fleet_command {
namespace {

struct FleetCommand {
  Words runs;
  Flag margin;
  Flag expect;
  bool json = false;
};

Exit execute(const FleetCommand& command) {
  const CompareOptions options = compare_options_of(command.margin, command.expect);
  const fleet::FleetReport view = fleet::analyse_fleet(read_for_verdicts(command.runs), options);
  print_document(document_of(view), command.json);
  if (view.verdict == fleet::FleetVerdict::named) return Exit::finding;
  if (view.verdict == fleet::FleetVerdict::incomplete)
    throw std::runtime_error("the fleet is not cleared, because results are missing: " +
                             some_of(view.gaps, 3));
  return view.verdict == fleet::FleetVerdict::alike ? Exit::ok : Exit::undecided;
}

void add_options(const Parser& parser, FleetCommand& command) {
  parser.option("runs", "", command.runs, "Run folders, which are analysed as one fleet");
  parser.option("--margin", "PERCENT", command.margin, margin_help);
  parser.option("--expect", "FILE", command.expect, expect_help);
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration(
    "fleet", "Name the nodes and devices that are slower or fail more than their peers", add_options);

}  // namespace
}  // namespace clrig::fleet_command
