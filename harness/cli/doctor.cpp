#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/doctor/collect.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/doctor_text.hpp"

namespace clrig::doctor_command {
namespace {

struct DoctorCommand {
  Words drivers;
  std::optional<std::string> hang_after;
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

void define(const Parser& app) {
  Subcommand<DoctorCommand>(app, "doctor", "Diagnose this host's OpenCL loader, drivers and devices")
      .option("--driver", "NAME", &DoctorCommand::drivers, "Only this driver; may be repeated")
      .option("--hang-after", "SECONDS", &DoctorCommand::hang_after, hang_help)
      .flag("--json", &DoctorCommand::json, json_help);
}

const RegisterSubcommand registration("doctor", define);

}  // namespace
}  // namespace clrig::doctor_command
