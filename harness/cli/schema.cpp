#include "harness/results/schema.hpp"

#include "harness/cli/options.hpp"
#include "harness/output/terminal.hpp"
#include "harness/util/words.hpp"

namespace clrig::schema_command {
namespace {

struct SchemaCommand {
  std::string what;
};

Exit execute(const SchemaCommand& command) {
  if (command.what != "run" && command.what != "trial") {
    throw UsageError("there is no schema \"" + command.what + "\"; " +
                     suggestion(command.what, {"run", "trial"}));
  }
  print_document({.json = command.what == "run" ? manifest_schema() : trial_schema()}, true);
  return Exit::ok;
}

void add_options(const Parser& parser, SchemaCommand& command) {
  parser.option("what", "", command.what, "run for run.json, or trial for a line of trials.jsonl");
}

const RegisterSubcommand registration("schema", "Write the JSON Schema of a run's files", add_options);

}  // namespace
}  // namespace clrig::schema_command
