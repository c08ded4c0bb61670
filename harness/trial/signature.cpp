#include "harness/trial/signature.hpp"

#include <algorithm>
#include <cctype>
#include <csignal>

#include "harness/masking/secret_names.hpp"
#include "harness/os/posix.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// The last line of output, less every word that could hold an address, a process id, a path or a secret.
std::string stable_last_line(const std::string& output) {
  std::vector<std::string> kept;
  for (const auto& word : split(split(trim(output), '\n').back(), ' ')) {
    const bool varies =
        std::ranges::any_of(word, [](unsigned char c) { return std::isdigit(c) != 0 || c == '/'; });
    if (!varies && !word.empty() && !masking::has_secret_mark(word)) kept.push_back(word);
  }
  return join(kept, " ");
}

void add_crash(const Failure& failure, std::vector<std::string>& parts) {
  parts.push_back(failure.signal_name.value_or("exit-" + std::to_string(failure.exit_status.value_or(0))));
  // A process that ends itself says why, and that tells one assertion from another. Before any other
  // signal, the last line is just whatever came last.
  if (failure.signal && *failure.signal != SIGABRT) return;
  if (const auto words = stable_last_line(failure.output); !words.empty())
    parts.push_back(stable_hash(words).substr(0, 8));
}

}  // namespace

std::string signature_of(Outcome outcome, const Failure& failure) {
  // A fault that occurs in steps at random would otherwise have one signature for each phase that has steps.
  const bool stepping = is_stepping(failure.phase);
  std::vector<std::string> parts{
      std::string(name_of(outcome)),
      failure.check.value_or(std::string(stepping ? "work" : name_of(failure.phase)))};
  // Kernels crash on the driver's threads, while the worker is in whichever call it has reached.
  if (failure.call && (outcome != Outcome::crash || !stepping)) parts.push_back(*failure.call);
  if (failure.code) parts.push_back(failure.code_name.value_or(std::to_string(*failure.code)));
  if (outcome == Outcome::crash) add_crash(failure, parts);
  return join(parts, ":");
}

}  // namespace clrig
