#include "harness/results/export.hpp"

#include <map>

#include "harness/cli/commands.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/protocol/words.hpp"
#include "harness/results/reader.hpp"

namespace clrig {

Exit execute(const ExportCommand& command) {
  const std::map<std::string, std::string (*)(const Run&)> formats{
      {"csv", to_csv}, {"gbench", to_gbench}, {"junit", to_junit}};
  const auto format = formats.find(command.format);
  if (format == formats.end()) {
    Words names;
    for (const auto& known : formats) names.push_back(known.first);
    throw UsageError("--format: no format \"" + command.format + "\"; " + suggestion(command.format, names));
  }
  emit(format->second(read_run(command.run)));
  return Exit::ok;
}

}  // namespace clrig
