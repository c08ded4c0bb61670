#include "harness/report/sizing_text.hpp"

#include <fmt/format.h>

#include <utility>

#include "harness/analysis/sizing/sentences.hpp"
#include "harness/util/text.hpp"

namespace clrig::sizing {
namespace {

std::string basis_of(const Fit& fit) {
  return fit.basis ? std::string(name_of(*fit.basis)) : "";
}

void add_ranking(Document& out, const Sizing& sizing) {
  out.paragraph("Options, best first");
  Table table({">devices", ">workers", "sharing", ">p99 ms", ">host MiB", ">device MiB", ">kW",
               ">cost an hour", ">per million " + sizing.result, "basis", "", ""});
  for (const Option& option : sizing.options) {
    table.add({devices_text(option), std::to_string(option.fit.processes),
               std::string(name_of(option.setup.sharing_mode)), figure_or_blank(option.fit.measured_p99_ms),
               figure_or_blank(option.host_memory_mib), figure_or_blank(option.device_memory_mib),
               figure_or_blank(option.kilowatts), figure_or_blank(option.cost_per_hour),
               option.cost_per_result ? figure(1e6 * *option.cost_per_result) : "", basis_of(option.fit),
               option.setup.title(), option.setup.cpu_only ? "CPU only" : ""});
  }
  out.table(table);
}

void add_counts(Document& out, const Setup& setup, const std::vector<Fit>& counts, int chosen,
                const std::string& unit) {
  out.paragraph(setup.title());
  Table table({"", setup.sharing_mode == SharingMode::processes ? ">processes" : ">threads",
               ">capacity " + unit, ">devices serving", ">load", ">predicted p99 ms", ">measured p99 ms",
               "basis", "rejected because"});
  std::string above;
  for (const Fit& fit : counts) {
    const std::string reason = fit.rejected.value_or("");
    const bool repeated = std::exchange(above, reason) == reason && !reason.empty();
    table.add({fit.processes == chosen ? "*" : "", std::to_string(fit.processes),
               figure_or_blank(fit.capacity), fit.devices_serving ? std::to_string(*fit.devices_serving) : "",
               figure_or_blank(fit.load), figure_or_blank(fit.predicted_p99_ms),
               figure_or_blank(fit.measured_p99_ms), basis_of(fit), repeated ? "the same" : reason});
  }
  out.table(table);
}

void add_option(Document& out, const Option& option, const std::string& unit) {
  add_counts(out, option.setup, option.counts, option.fit.processes, unit);
  for (const auto& line : remarks_on(option)) out.line("  " + line);
  for (const auto& warning : option.warnings) out.line("  Warning: " + warning);
  if (option.fit.basis == FitBasis::confirmed || option.confirm_command.empty()) return;
  out.line(fmt::format("  To confirm it, run this on {} and give `clrig size` that run too:",
                       option.confirm_host));
  out.line("    " + option.confirm_command);
}

// Adds the scheduler settings of the best option that has any.
void add_sharing(Document& out, const std::vector<Option>& options) {
  for (const Option& option : options) {
    if (!option.sharing) continue;
    const std::string what =
        printable(option.setup.title()) + (option.setup.cpu_only ? ", as if that processor were a GPU" : "");
    out.verbatim(fmt::format("\nSlurm, for {}\n{}\nHTCondor, for {}\n{}", what, option.sharing->slurm, what,
                             trim(option.sharing->htcondor)));
    return;
  }
}

}  // namespace

Document document_of(const Sizing& sizing) {
  Document out{.json = encode(sizing)};
  if (!sizing.job.empty()) out.line(question_of(sizing) + ':');
  for (const auto& line : answer_of(sizing)) out.line(line);
  // The notes follow the answer directly, since an unfinished run or a failure may undermine it.
  for (const auto& text : sizing.notes) out.line(text);
  if (sizing.options.size() > 1 || (!sizing.options.empty() && sizing.options.front().cost_per_hour))
    add_ranking(out, sizing);
  for (const Option& option : sizing.options) add_option(out, option, sizing.unit);
  for (const auto& [setup, counts] : sizing.rejected) add_counts(out, setup, counts, 0, sizing.unit);
  add_sharing(out, sizing.options);
  repeat_verdict(out, "Answer: " + answer_of(sizing).front());
  return out;
}

}  // namespace clrig::sizing
