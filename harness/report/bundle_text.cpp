#include "harness/report/bundle_text.hpp"

#include <fmt/format.h>

#include "harness/report/summaries.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::bundle {
namespace {

void add_titled_list(Document& out, const std::string& title, const Words& lines) {
  if (lines.empty()) return;
  out.line(printable(title));
  out.list({lines.begin(), lines.end()});
}

void add_replay_run(Document& out, const Run& run, const std::vector<ReplayDifference>& differences) {
  add_failures(out, run);
  out.paragraph(differences.empty()
                    ? "Nothing that was recorded differs between the bundle's run and this replay."
                    : "What differs between the bundle's run (there) and this replay (here):");
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  for (const auto& [what, there, here] : differences)
    add_titled_list(out, "  " + what, {"  there: " + shown(there), "  here:  " + shown(here)});
  out.line("Run: " + run.path.string());
}

std::string verdict_text(ReplayVerdict result, const Bundle& bundle, const ReplayCounts& counts) {
  const std::string verdict(name_of(result));
  if (bundle.emulated == counts.emulated) return labelled(verdict, counts.emulated);
  return verdict + (counts.emulated ? " (real bundle, emulated replay)" : " (emulated bundle, real replay)");
}

}  // namespace

std::string shrink_progress(const Trial& trial) {
  const std::string ending = is_failure(trial.outcome) ? trial.failure.value_or(Failure{}).signature
                                                       : std::string(name_of(trial.outcome));
  return printable(fmt::format("[shrink] {}: {} {}: {}", labelled(trial.driver.name, trial.emulated),
                               trial.scenario, to_text(trial.axes), ending));
}

std::string reading_advice(const std::string& file) {
  return fmt::format("To read all that it holds: tar -xzOf {}", quoted_words({file}));
}

Document document_of(const Bundle& written, const std::string& file) {
  Document out{.json = encode(written)};
  out.json["file"] = file;
  for (const auto& line :
       {labelled(written.signature, written.emulated),
        fmt::format("  in {} of {}, under {}", frequency_of(written), title_of(written), written.driver.name),
        written.shrinking, privacy_note(written), reading_advice(file), "Bundle: " + file})
    out.line(printable(line));
  return out;
}

Document fault_of(const ReplayPlan& replay_plan) {
  const Bundle& bundle = replay_plan.opened.bundle;
  const Words& planted = replay_plan.replay_driver.plain.inject;
  std::vector lines{fmt::format("in {} of {}", frequency_of(bundle), title_of(bundle)),
                    fmt::format("under {} {}, with a hang limit of {} s", bundle.driver.name,
                                bundle.driver.version, bundle.hang_after_s)};
  if (!planted.empty()) lines.push_back("to be replayed with the planted " + join(planted));
  Document out;
  add_titled_list(out, labelled(bundle.signature, bundle.emulated), lines);
  return out;
}

Document consent_request(const ConsentItems& items, bool trusted) {
  Document out;
  add_titled_list(
      out,
      trusted
          ? "Trusted, and so used:"
          : "The bundle has settings that could run code, access files or use much of this host's resources:",
      items);
  return out;
}

Document dry_run_of(const ReplayPlan& replay_plan) {
  const auto& [bundle, files] = replay_plan.opened;
  const ReplayDriver& driver = replay_plan.replay_driver;
  Document out = fault_of(replay_plan);
  out.json = {{"verdict", nullptr},
              {"signature", bundle.signature},
              {"emulated", bundle.emulated},
              {"files", files},
              {"most_trials", replay_plan.tries},
              {"needs_trust", replay_plan.consent_items},
              {"needs_driver", driver.lack.has_value()},
              {"planted", driver.plain.inject},
              {"left_out", replay_plan.left_out},
              {"bundle", encode(bundle)}};
  add_titled_list(out, "It holds:", files);
  add_titled_list(out, "Used only with your consent or --trust:", replay_plan.consent_items);
  add_titled_list(out, "Left out:", replay_plan.left_out);
  if (driver.lack) add_titled_list(out, "It needs --driver:", {*driver.lack});
  out.line(fmt::format("A replay would take up to {}. Nothing was run, because of --dry-run.",
                       counted(replay_plan.tries, bundle.unit())));
  return out;
}

Document document_of(const ReplayPlan& replay_plan, const ReplayResult& result) {
  const Bundle& bundle = replay_plan.opened.bundle;
  const ReplayCounts& counts = result.counts;
  Document out;
  out.json = {{"verdict", name_of(result.verdict)},
              {"signature", bundle.signature},
              {"reason", result.reason},
              {"emulated", bundle.emulated || counts.emulated},
              {"bundle_emulated", bundle.emulated},
              {"replay_emulated", counts.emulated},
              {"planted", result.driver.inject},
              {"driver", result.driver.name},
              {"trials", counts.tries},
              {"passed", counts.passed},
              {"signatures", counts.signatures},
              {"rate_bound", encode(rate_bound(bundle, counts))},
              {"left_out", replay_plan.left_out},
              {"differences", encode(result.differences)},
              {"run", result.run ? Json(result.run->path.string()) : Json()}};
  if (result.run) add_replay_run(out, *result.run, result.differences);
  add_titled_list(out, "Left out:", replay_plan.left_out);
  if (result.verdict != ReplayVerdict::could_not_run)
    out.paragraph(
        printable(fmt::format("{}: {}.", verdict_text(result.verdict, bundle, counts), result.reason)));
  return out;
}

}  // namespace clrig::bundle
