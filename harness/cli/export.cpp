#include "harness/results/export.hpp"

#include <functional>
#include <map>

#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/results/expectations_file.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/words.hpp"

namespace clrig::export_command {
namespace {

struct ExportCommand {
  std::string run;
  std::string format;
  std::optional<std::string> expect;
};

Exit execute(const ExportCommand& command) {
  const auto junit = [known = read_expectations(command.expect)](const Run& run) {
    return to_junit(run, known);
  };
  const std::map<std::string, std::function<std::string(const Run&)>> formats{
      {"csv", to_csv}, {"gbench", to_gbench}, {"junit", junit}};
  const auto format = formats.find(command.format);
  if (format == formats.end()) {
    Words names;
    for (const auto& known : formats) names.push_back(known.first);
    throw UsageError("--format: no format \"" + command.format + "\"; " + suggestion(command.format, names));
  }
  emit(format->second(read_run(command.run)));
  return Exit::ok;
}

void define(const Parser& app) {
  Subcommand<ExportCommand>(app, "export", "Write a run to standard output in another tool's format")
      .option("run", "", &ExportCommand::run, "A run folder")
      .option("--format", "FORMAT", &ExportCommand::format, "csv, gbench or junit")
      .option("--expect", "FILE", &ExportCommand::expect,
              "A file of known failures, which junit shows as skipped");
}

const RegisterSubcommand registration("export", define);

}  // namespace
}  // namespace clrig::export_command
