#include "harness/scenarios/programs.hpp"

#include <fmt/format.h>

#include "harness/process/environment.hpp"
#include "harness/support/text.hpp"

namespace clrig {

std::optional<fs::path> find_program(const std::string& word, const Command& command) {
  std::vector<fs::path> places{fs::path(command.folder) / word};
  if (word.find('/') == std::string::npos)
    places = command.env.contains("PATH") ? find_programs(word, command.env.at("PATH")) : find_programs(word);
  std::error_code ignored;
  if (places.empty() || !fs::is_regular_file(places[0], ignored)) return std::nullopt;
  return fs::absolute(places[0]);
}

Command with_programs_found(Command command) {
  for (auto* words : {&command.run, &command.check}) {
    if (const auto found = words->empty() ? std::nullopt : find_program(words->front(), command))
      words->front() = *found;
  }
  return command;
}

WorkloadInfo workload_for(const Command& command, WorkloadInfo general) {
  general.rate = rate_metric_of(command);
  const auto program = find_program(command.run.at(0), command);
  general.library = fmt::format("{} {:.8}, command {:.8}", fs::path(command.run[0]).filename().string(),
                                stable_hash(read_file(program.value_or("")).value_or("")),
                                stable_hash(command.description()));
  return general;
}

}  // namespace clrig
