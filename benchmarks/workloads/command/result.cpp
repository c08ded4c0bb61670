#include "benchmarks/workloads/command/result.hpp"

#include <fmt/format.h>

#include <fstream>

#include "benchmarks/worker/failure.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::command {
namespace {

[[noreturn]] void wrong(const char* check, std::string message) {
  throw UserProgramFailed(Outcome::wrong_result,
                          {.phase = Phase::verify, .check = check, .message = std::move(message)});
}

double number_found(const char* check, const std::string& pattern, const std::optional<PrintedNumber>& found,
                    const Command& command) {
  if (!found) wrong(check, fmt::format("no line of the program's output matches '{}'", pattern));
  const auto number = value_of(*found, pattern, command);
  if (!number)
    wrong(check, fmt::format(R"(the program gave "{:.80}" where '{}' should match a finite number)",
                             found->text, pattern));
  return *number;
}

std::string digest_of(const fs::path& file, const std::string& like, const std::string& name) {
  std::ifstream stream;
  if (fs::is_regular_file(file)) stream.open(file, std::ios::binary);
  if (!stream.is_open())
    wrong("digest", fmt::format("the program left no file {} in its scratch folder", name));
  Digest digest(like);
  std::string chunk(std::size_t{1} << 20U, '\0');
  while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    digest.add({chunk.data(), static_cast<std::size_t>(stream.gcount())});
    progress().beat();
  }
  return digest.finish();
}

}  // namespace

void check_digest(const Command& command, CapturedOutput& captured, const fs::path& scratch) {
  if (!command.digest) return;
  const std::string name = command.output.value_or("its standard output");
  auto& of_output = captured.digest();
  const std::string found =
      of_output ? of_output->finish() : digest_of(scratch / name, *command.digest, name);
  if (found != *command.digest)
    wrong("digest", fmt::format("the digest of {} is {}, not {}", name, found, *command.digest));
}

void check_number(const Command& command, const CapturedOutput& captured) {
  if (!command.number) return;
  const double found = number_found("number", *command.number, captured.number(), command);
  const double expected = command.expect.value_or(0);
  const double tolerance = command.tolerance.value_or(0);
  if (std::abs(found - expected) > tolerance)
    wrong("number",
          fmt::format("the program gave {}, which is not within {} of {}", found, tolerance, expected));
}

void check_by(const Invocation& checker) {
  if (checker.arguments.empty()) return;
  Child child(checker, [](OutputStream /*stream*/, std::string_view bytes) { pass_to_harness(bytes); });
  std::optional<ProgramExit> ending;
  while (!ending) {
    ending = child.wait_for_output(std::chrono::milliseconds(50));
    progress().beat();
  }
  if (ending->status != 0) wrong("check", "the checking command " + ending->words());
}

double figure_in(const Command& command, const CapturedOutput& captured) {
  const double figure = number_found("figure", command.figure.value_or(""), captured.figure(), command);
  if (figure <= 0)
    wrong("figure", fmt::format("the program gave a rate of {} {}", figure, command.unit.value_or("")));
  return figure;
}

}  // namespace clrig::command
