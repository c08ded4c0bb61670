#include "harness/trial/signature.hpp"

#include <algorithm>

#include "harness/masking/secret_names.hpp"
#include "harness/os/signals.hpp"
#include "harness/protocol/user_program.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// A digest of a text, less every word that could hold an address, a process id, a path or a secret.
void add_digest(std::string text, std::vector<std::string>& parts) {
  std::ranges::replace(text, '\n', ' ');
  const auto kept = filtered(split(text, ' '), [](const std::string& word) {
    return !word.empty() && word.find_first_of("0123456789/") == std::string::npos &&
           !masking::has_secret_mark(word);
  });
  if (!kept.empty()) parts.push_back(stable_hash(join(kept, " ")).substr(0, 8));
}

std::string ending_of(const Failure& failure) {
  return failure.signal_name.value_or("exit-" + std::to_string(failure.exit_status.value_or(0)));
}

// A process that ends itself says why, and that tells one assertion from another. Before any other signal,
// the last line is just whatever came last.
void add_last_line(const Failure& failure, std::vector<std::string>& parts) {
  if (!failure.signal || *failure.signal == SIGABRT)
    add_digest(split(trim(failure.output), '\n').back(), parts);
}

// The last line that is not a note on the one before it. Of a failed assertion only the place is kept, since
// a race may fail any of a function's assertions.
std::string reason_in(std::string_view output) {
  auto lines = split(trim(output), '\n');
  while (lines.size() > 1 && lines.back().starts_with("note: ")) lines.pop_back();
  const std::string& line = lines.back();
  const auto assertion = line.find(": Assertion `");
  return assertion == std::string::npos ? line : split(line.substr(0, assertion), ' ').back();
}

}  // namespace

std::string signature_without_stack(Outcome outcome, const Failure& failure) {
  // A fault that occurs in steps at random would otherwise have one signature for each phase that has steps.
  const bool stepping = is_stepping(failure.phase);
  std::vector<std::string> parts{
      std::string(name_of(outcome)),
      failure.check.value_or(std::string(stepping ? "work" : name_of(failure.phase)))};
  // Kernels crash on the driver's threads, while the worker is in whichever call it has reached.
  if (failure.call && (outcome != Outcome::crash || !stepping)) parts.push_back(*failure.call);
  if (failure.code) parts.push_back(failure.code_name.value_or(std::to_string(*failure.code)));
  if (outcome == Outcome::crash || failure.check == exit_status_check) parts.push_back(ending_of(failure));
  if (outcome == Outcome::crash) add_last_line(failure, parts);
  // The message goes on with the last lines that the program wrote.
  if (failure.check == exit_status_check)
    add_digest(failure.message.substr(std::min(failure.message.find('\n'), failure.message.size())), parts);
  return join(parts, ":");
}

std::string signature_with_stack(const Failure& crash, const StackTop& stack, std::string_view output) {
  std::vector<std::string> parts{std::string(name_of(Outcome::crash)),
                                 stack.signal_name.value_or(ending_of(crash)), join(stack.frames, "+")};
  if (stack.signal_name.value_or("SIGABRT") == "SIGABRT") add_digest(reason_in(output), parts);
  return join(parts, ":");
}

}  // namespace clrig
