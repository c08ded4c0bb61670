#include <fmt/format.h>

#include <utility>

#include "harness/cli/flags.hpp"
#include "harness/cli/options.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/protocol/json.hpp"
#include "harness/protocol/words.hpp"
#include "harness/results/reader.hpp"
#include "harness/sizing/sizing.hpp"
#include "harness/support/text.hpp"

namespace clrig::size_command {
namespace {

struct SizeCommand {
  Words runs;
  std::string demand;
  Flag p99_ms;
  Flag headroom;
  Flag spares;
  Words prices;
  Words where;
  bool json = false;
};

using namespace sizing;

double checked(const Axis& axis, const std::string& text) {
  if (const auto value = plain_value(axis, text)) return number_at({{axis.name, *value}}, axis.name);
  throw UsageError(fmt::format(R"({} takes {}, not "{}")", axis.name, accepted_by(axis), text));
}

Price price_in(const std::string& text) {
  const auto equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0)
    throw UsageError(
        fmt::format(R"(--price takes DEVICE=AMOUNT, such as H100=3.5 or cpu=0.8, not "{}")", text));
  return {text.substr(0, equals), checked(number_axis("--price", 0, {0, 1e12}, ""), text.substr(equals + 1))};
}

Condition condition_in(const std::string& text) {
  const auto equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    throw UsageError(fmt::format(R"(--where takes NAME=VALUE or NAME!=VALUE, not "{}")", text));
  const bool equal = text[equals - 1] != '!';
  return {text.substr(0, equal ? equals : equals - 1), text.substr(equals + 1), equal};
}

Question question_in(const SizeCommand& command) {
  Question question{.demand = checked(number_axis("--demand", 0, {1e-9, 1e15}, ""), command.demand)};
  if (command.p99_ms)
    question.p99_ms = checked(number_axis("--p99-ms", 0, {1e-9, 1e12}, ""), *command.p99_ms);
  if (Flag text = command.headroom) {
    const bool marked = text->ends_with('%');
    if (marked) text->pop_back();
    question.headroom_percent = checked(number_axis("--headroom", 0, {0, 99}, ""), *text);
    // Meant as a fraction, it would leave next to none.
    if (!marked && question.headroom_percent > 0 && question.headroom_percent < 1) {
      throw UsageError(fmt::format("--headroom is in percent: write {:g}, or {}% if so little is meant",
                                   100 * question.headroom_percent, *text));
    }
  }
  if (command.spares)
    question.spares = static_cast<int>(checked(integer_axis("--spares", 0, {0, 1e6}, ""), *command.spares));
  std::ranges::transform(command.prices, std::back_inserter(question.prices), price_in);
  std::ranges::transform(command.where, std::back_inserter(question.where), condition_in);
  return question;
}

std::string figure_of(std::optional<double> value) {
  return value ? figure(*value) : "";
}

std::string basis_of(const Fit& fit) {
  return fit.basis ? std::string(name_of(*fit.basis)) : "";
}

void print_answer(const Sizing& sizing) {
  const Option& best = sizing.options.front();
  const Fit& fit = best.fit;
  say(fmt::format("{}{}, with {} process{} on each: {}.",
                  counted(static_cast<std::size_t>(best.devices_needed), "device"),
                  sizing.spares > 0 ? fmt::format(" ({} of them spare)", sizing.spares) : "", fit.processes,
                  fit.processes == 1 ? "" : "es", best.setup.title()));
  std::string latency;
  if (fit.measured_p99_ms) {
    latency =
        fmt::format(" Paced trials confirmed it, with a p99 of at most {} ms.", figure(*fit.measured_p99_ms));
  } else if (fit.predicted_p99_ms) {
    latency = fmt::format(" p99 is predicted to stay within {} ms; no paced run has shown that yet.",
                          figure(*fit.predicted_p99_ms));
  }
  say(fmt::format("Each serves {} of the {} {} that it can.{}", figure_of(fit.load), figure_of(fit.capacity),
                  sizing.unit, latency));
}

void print_ranking(const Sizing& sizing) {
  say("\nOptions, best first");
  Table table({">devices", ">processes", ">cost an hour", ">per million " + sizing.result, "basis", "", ""});
  for (const Option& option : sizing.options) {
    table.add({std::to_string(option.devices_needed), std::to_string(option.fit.processes),
               figure_of(option.cost_per_hour),
               option.cost_per_result ? figure(1e6 * *option.cost_per_result) : "", basis_of(option.fit),
               option.setup.title(), option.setup.cpu_only ? "CPU only" : ""});
  }
  table.print();
}

void print_counts(const Setup& setup, const std::vector<Fit>& counts, int chosen, const std::string& unit) {
  say('\n' + setup.title());
  Table table({"", ">processes", ">can do " + unit, ">devices serving", ">load", ">predicted p99 ms",
               ">measured p99 ms", "basis", "rejected because"});
  std::string above;
  for (const Fit& fit : counts) {
    const std::string reason = fit.rejected.value_or("");
    const bool repeated = std::exchange(above, reason) == reason && !reason.empty();
    table.add({fit.processes == chosen ? "*" : "", std::to_string(fit.processes), figure_of(fit.capacity),
               fit.devices_serving ? std::to_string(*fit.devices_serving) : "", figure_of(fit.load),
               figure_of(fit.predicted_p99_ms), figure_of(fit.measured_p99_ms), basis_of(fit),
               repeated ? "the same" : reason});
  }
  table.print();
}

void print_option(const Option& option, const std::string& unit) {
  print_counts(option.setup, option.counts, option.fit.processes, unit);
  if (const auto& ceiling = option.ceiling)
    say(fmt::format("  The ceiling is {}{}.", ceiling->lower_bound ? "at least " : "", ceiling->processes));
  if (const auto& use = option.host_use; use && option.setup.cpu_only) {
    say(fmt::format("  One device here is the processor of {}, with {}.", use->host,
                    counted(static_cast<std::size_t>(use->cores), "core")));
  } else if (use) {
    say(fmt::format("  Each device needs {:.1f} cores like those of {} to reach that capacity.",
                    use->cores_used, use->host));
  }
  for (const auto& warning : option.warnings) say("  Warning: " + warning);
  if (option.fit.basis == sizing::Basis::confirmed || option.confirm_command.empty()) return;
  say(fmt::format("  To confirm it, run this on {} and give `clrig size` that run too:",
                  option.confirm_host));
  say("    " + option.confirm_command);
}

// For the best option that has any.
void print_sharing(const std::vector<Option>& options) {
  for (const Option& option : options) {
    if (!option.sharing) continue;
    const std::string what =
        printable(option.setup.title()) + (option.setup.cpu_only ? ", as if that processor were a GPU" : "");
    say_block(fmt::format("\nSlurm, for {}\n{}\nHTCondor, for {}\n{}", what, option.sharing->slurm, what,
                          trim(option.sharing->htcondor)));
    return;
  }
}

void print_sizing(const Sizing& sizing) {
  if (!sizing.job.empty()) {
    say(fmt::format("For {} {} of {}{}, with {}% headroom:", sizing.demand, sizing.unit, to_text(sizing.job),
                    sizing.p99_ms ? fmt::format(", within a p99 of {} ms", *sizing.p99_ms) : "",
                    sizing.headroom_percent));
  }
  if (sizing.explanation) {
    say(*sizing.explanation);
  } else {
    print_answer(sizing);
  }
  // Beside the answer, which an unfinished run or a failure may undermine.
  for (const auto& text : sizing.notes) say(text);
  if (sizing.options.size() > 1 || (!sizing.options.empty() && sizing.options.front().cost_per_hour))
    print_ranking(sizing);
  for (const Option& option : sizing.options) print_option(option, sizing.unit);
  for (const auto& [setup, counts] : sizing.rejected) print_counts(setup, counts, 0, sizing.unit);
  print_sharing(sizing.options);
}

Exit execute(const SizeCommand& command) {
  const Question question = question_in(command);
  const Sizing sizing = size_fleet(read_runs(command.runs), question);
  if (command.json) {
    emit(dump(encode(sizing), 2) + '\n');
  } else {
    print_sizing(sizing);
  }
  return sizing.options.empty() ? Exit::finding : Exit::ok;
}

void define(const Parser& app) {
  Subcommand<SizeCommand>(app, "size", "Say how many devices serve a demand, from measured sweeps")
      .option("runs", "", &SizeCommand::runs, "Runs of `contention`, flat out or paced, and of `ceiling`")
      .option("--demand", "RATE", &SizeCommand::demand, "In the workload's own unit, such as images/s")
      .option("--p99-ms", "MS", &SizeCommand::p99_ms,
              "The latency, queueing included, that 99% must stay within")
      .option("--headroom", "PERCENT", &SizeCommand::headroom,
              "Of each device's capacity, to leave unused (default 20)")
      .option("--spares", "N", &SizeCommand::spares, "Devices to add, for those that are down (default 0)")
      .option("--price", "DEVICE=AMOUNT", &SizeCommand::prices,
              "For an hour of cpu, gpu or a model; may be repeated")
      .option("--where", "NAME=VALUE", &SizeCommand::where,
              "Use only this driver, host or value of an axis; also !=")
      .flag("--json", &SizeCommand::json, json_help);
}

const RegisterSubcommand registration("size", define);

}  // namespace
}  // namespace clrig::size_command
