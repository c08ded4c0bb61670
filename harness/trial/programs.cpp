#include "harness/trial/programs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/os/environment.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// In "sh job.sh" or "python3 -u job.py" the program is the script. Other files that arguments name may be
// outputs.
std::optional<std::string> script_of(const Command& command) {
  constexpr std::array interpreters{"Rscript", "bash", "dash", "java",   "julia", "ksh", "lua", "node",
                                    "octave",  "perl", "pypy", "python", "ruby",  "sh",  "zsh"};
  std::string name = fs::path(command.run.at(0)).filename().string();
  name.erase(name.find_last_not_of("0123456789.") + 1);
  if (!contains(interpreters, name)) return std::nullopt;
  const auto argument = std::find_if(command.run.begin() + 1, command.run.end(),
                                     [](const std::string& word) { return !word.starts_with('-'); });
  if (argument == command.run.end()) return std::nullopt;
  const fs::path script = fs::path(command.folder) / *argument;
  std::error_code ignored;
  return fs::is_regular_file(script, ignored) ? read_file(script) : std::nullopt;
}

}  // namespace

std::optional<fs::path> find_program(const std::string& word, const Command& command) {
  std::vector<fs::path> places{fs::path(command.folder) / word};
  if (!contains(word, '/'))
    places = command.env.contains("PATH") ? find_programs(word, command.env.at("PATH")) : find_programs(word);
  std::error_code ignored;
  if (places.empty() || !fs::is_regular_file(places[0], ignored)) return std::nullopt;
  return fs::absolute(places[0]);
}

Command with_programs_found(Command command) {
  for (auto* words : {&command.run, &command.check}) {
    if (const auto found = words->empty() ? std::nullopt : find_program(words->front(), command))
      words->front() = found->string();
  }
  return command;
}

WorkloadInfo workload_for(const Command& command, WorkloadInfo general) {
  general.rate = rate_metric_of(command);
  const auto program = find_program(command.run.at(0), command);
  general.library = fmt::format("{} {:.8}, command {:.8}", fs::path(command.run[0]).filename().string(),
                                stable_hash(read_file(program.value_or("")).value_or("")),
                                stable_hash(command.description()));
  if (const auto script = script_of(command))
    *general.library += fmt::format(", script {:.8}", stable_hash(*script));
  return general;
}

}  // namespace clrig
