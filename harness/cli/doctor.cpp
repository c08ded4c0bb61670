#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/doctor/collect.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/doctor_text.hpp"

namespace clrig::doctor_command {
namespace {

struct DoctorCommand {
  Words drivers;
  Flag hang_after;
  bool json = false;
};

Exit execute(const DoctorCommand& command) {
  const doctor::HostFacts facts = doctor::collect(command.drivers, hang_limit_of(command.hang_after));
  const doctor::Diagnosis diagnosis = diagnose(facts);
  print_document(document_of(facts, diagnosis), command.json);
  if (!diagnosis.findings.empty()) return Exit::finding;
  if (diagnosis.unchecked.empty()) return Exit::ok;
  throw std::runtime_error("nothing was found wrong, but not everything could be checked");
}

void add_options(const Parser& parser, DoctorCommand& command) {
  parser.option("--driver", "NAME", command.drivers, "Only this driver; may be repeated");
  parser.option("--hang-after", "SECONDS", command.hang_after, hang_help);
  parser.flag("--json", command.json, json_help);
}

const RegisterSubcommand registration("doctor", "Diagnose this host's OpenCL loader, drivers and devices",
                                      add_options);

}  // namespace
}  // namespace clrig::doctor_command
