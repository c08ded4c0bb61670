#include "harness/gate/flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "harness/util/containers.hpp"
#include "harness/util/errors.hpp"
#include "harness/util/words.hpp"

namespace clrig::gate {
namespace {

constexpr std::array flags_with_values{"--out",   "--baseline", "--name",   "--mode",  "--keep",
                                       "--gates", "--only",     "--expect", "--margin"};

int count_from(const std::string& flag, const std::string& text) {
  const int count = parse_number<int>(text).value_or(0);
  if (count < 1) throw UsageError(R"({} takes a number from 1, not "{}")", flag, text);
  return count;
}

void set_flag(const std::string& flag, const std::string& value, Flags& flags) {
  // An unset variable in a CI job must not switch the baseline off.
  if (value.empty()) throw UsageError(flag + " needs a value");
  if (flag == "--out") flags.out = value;
  if (flag == "--baseline") flags.baselines = value;
  if (flag == "--mode") flags.mode = mode_named(value);
  if (flag == "--keep") flags.keep = static_cast<std::size_t>(count_from(flag, value));
  if (flag == "--gates") flags.gates = count_from(flag, value);
  if (flag == "--name") {
    if (contains(split(value, '/'), ".."))
      throw UsageError(R"(--name "{}" leads out of the baseline folder; give a name without "..")", value);
    flags.name = value;
  }
  if (flag == "--only") {
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
    if (flags.only || !std::ranges::all_of(value, is_plain))
      throw UsageError(R"(--only takes the id of one case, not "{}")", value);
    flags.only = value;
  }
}

void check_together(const Flags& flags) {
  if (flags.run_words.empty()) throw UsageError(R"(name a plan; see "clrig-gate --help")");
  if (!flags.baselines && (flags.mode != BaselineMode::check || flags.lock))
    throw UsageError("--mode and --lock need --baseline");
  // The folder is not created here: on a CI runner that keeps nothing it would be empty in each job, and
  // every update would pass.
  if (std::error_code ignored; flags.baselines && !fs::is_directory(*flags.baselines, ignored)) {
    throw UsageError("the baseline folder {} does not exist; make it, on a disk that outlives the job",
                     flags.baselines->string());
  }
}

}  // namespace

const char* const usage = R"(Usage: clrig-gate PLAN [OPTION]... [OPTION OF clrig run]...
Runs a plan, compares the drivers that it names, compares the run with a baseline, and exits as clrig does.

  --out DIR               For the run, summary.md and JUnit files (default: clrig-results). It must be new,
                          empty or an earlier gate's, whose results are replaced
  --baseline FOLDER       Where baselines are kept. It must exist
  --name NAME             Whose baseline this is, as a path within that folder (default: default)
  --mode MODE             check: only read the baseline (default); update: add the run if it passes;
                          accept: start the baseline again from this run
  --keep N                Runs in a baseline (default: 10)
  --lock                  Wait for other gates that lock the same baseline folder
  --gates N               This is one of N gates that share the 1% of false alarms (default: 1)
  --only ID               Run one case, with a baseline of its own
  --expect FILE, --margin PERCENT, --fail-on-inconclusive      As for clrig compare)";

BaselineMode mode_named(const std::string& name) {
  if (const auto mode = from_name<BaselineMode>(name)) return *mode;
  throw UsageError(R"(the mode is check, update or accept, not "{}")", name);
}

Flags read_flags(const Words& words) {
  Flags flags;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const UsageError& error) {
      if (!flags.usage_error) flags.usage_error = error.what();
    }
  };
  // These flags go to `clrig run` too. If one is repeated, its last value counts.
  std::map<std::string, std::string> shared_with_run;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    const std::string flag = word->substr(0, word->find('='));
    if (*word == "-h" || *word == "--help") {
      flags.help = true;
    } else if (*word == "--lock") {
      flags.lock = true;
    } else if (*word == "--fail-on-inconclusive") {
      flags.fail_on_inconclusive = true;
    } else if (!contains(flags_with_values, flag)) {
      flags.run_words.push_back(*word);
    } else {
      std::string value = word->substr(std::min(flag.size() + 1, word->size()));
      if (flag == *word && word + 1 != words.end() && !word[1].starts_with("--")) value = *++word;
      attempt([&] { set_flag(flag, value, flags); });
      if (flag == "--only" || flag == "--expect" || flag == "--margin") shared_with_run[flag] = value;
    }
  }
  flags.run_words.insert(flags.run_words.end(), word, words.end());
  attempt([&] { check_together(flags); });
  shared_with_run["--out"] = flags.out / "run";
  for (const auto& [flag, value] : shared_with_run)
    flags.run_words.insert(flags.run_words.begin(), fmt::format("{}={}", flag, value));
  return flags;
}

}  // namespace clrig::gate
