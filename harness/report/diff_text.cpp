#include "harness/report/diff_text.hpp"

#include "harness/os/files.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

// A terminal shows this many of each kind, and the report all.
constexpr std::size_t most_shown = 10;

std::string launches_text(std::uint64_t count) {
  return fmt::format("{} {}", count, count == 1 ? "launch" : "launches");
}

std::string short_name(const std::string& kernel) {
  constexpr std::size_t most = 60;
  return kernel.size() > most ? fmt::format("{}... ({} characters)", kernel.substr(0, most), kernel.size())
                              : kernel;
}

std::string title_of(const trace::TraceOrigin& origin) {
  return labelled(origin.driver, origin.emulated);
}

// "wrong-result in kernel fft, launch 3".
std::string title_of(const KernelFinding& finding) {
  if (!finding.kernel)
    return fmt::format("{} in {}", name_of(finding.kind), finding.record.empty() ? "the program" : "a build");
  if (finding.is_slowdown())
    return fmt::format("{} kernel {}", finding.kind == FindingKind::slower ? "slower" : "slower build of",
                       short_name(*finding.kernel));
  return fmt::format("{} in kernel {}, launch {}", name_of(finding.kind), short_name(*finding.kernel),
                     finding.launch.value_or(0));
}

std::string message_of(const KernelFinding& finding) {
  if (!finding.slowdown) return finding.message + '.';
  return fmt::format("{}. That adds about {} s to the program.", finding.message,
                     figure(finding.slowdown->cost_seconds));
}

std::string omission_text(const trace::Omission& omission) {
  if (omission.kernel.empty()) return omission.reason + '.';
  return fmt::format("{}, {}: {}.", short_name(omission.kernel), launches_text(omission.launches),
                     omission.reason);
}

void add_omissions(Document& out, const char* heading, const std::vector<trace::Omission>& omissions) {
  if (omissions.empty()) return;
  out.paragraph(heading);
  for (std::size_t i = 0; i < std::min(omissions.size(), most_shown); ++i)
    out.line(printable("  " + omission_text(omissions[i])));
  if (omissions.size() > most_shown) out.line(fmt::format("  and {} more.", omissions.size() - most_shown));
}

// Faults in the order of their launches, and then slowdowns by the time that they cost.
std::vector<const KernelFinding*> by_importance(const DiffResult& result) {
  auto findings = addresses_of(result.findings);
  std::ranges::stable_sort(findings, {}, [](const KernelFinding* one) {
    return one->slowdown ? -one->slowdown->cost_seconds : -HUGE_VAL;
  });
  return findings;
}

std::string verdict_of(const DiffResult& result) {
  const std::string bad = title_of(result.bad);
  if (const auto findings = by_importance(result); !findings.empty()) {
    if (findings.front()->record.empty()) return fmt::format("The program fails on {}.", bad);
    const KernelFinding& first = *findings.front();
    return fmt::format("{} {} {}{}.", bad,
                       first.is_slowdown() ? "has a slowdown:" : "is at fault:", title_of(first),
                       findings.size() > 1 ? fmt::format(", and {} more", findings.size() - 1) : "");
  }
  if (result.status() == Exit::unable) return fmt::format("Not cleared: no launch was replayed on {}.", bad);
  if (result.status() == Exit::undecided)
    return fmt::format("Not cleared: no fault of {} was found, but some launches could not be judged.", bad);
  return fmt::format("Cleared: {} gives the right results in every launch that was replayed.", bad);
}

std::string scope_of(const DiffResult& result) {
  const auto side = [](const trace::TraceOrigin& origin) {
    return fmt::format("{} ({}, {})", title_of(origin), origin.version, origin.device);
  };
  return fmt::format("{} of {} replayed on {}, against the results of {}.", result.replayed,
                     launches_text(result.launches), side(result.bad), side(result.good));
}

Json json_of(const DiffResult& result) {
  Json json = encode(result);
  json["emulated"] = result.is_emulated();
  return json;
}

}  // namespace

Document document_of(const Recording& recording, const std::string& file) {
  const trace::TraceIndex& index = recording.index;
  Document out;
  for (const std::string& remark : remarks_on(index)) out.line(printable(remark));
  add_omissions(out, "Not recorded:", index.omissions);
  if (const auto& failure = recording.trial.failure)
    out.paragraph(printable(fmt::format("The program failed ({}): {}.", name_of(recording.trial.outcome),
                                        split(failure->message, '\n')[0])));
  if (!recording.has_launches()) return out;
  const auto is_launched = [](const trace::TracedKernel& kernel) { return !kernel.name.empty(); };
  const auto recorded = std::ranges::count_if(index.entries, [&](const trace::IndexEntry& entry) {
    return is_launched(index.kernels[entry.kernel]);
  });
  out.paragraph(printable(fmt::format(
      "Recorded {} of {} of {} on {}, in {:.1f} MiB.", recorded, launches_text(index.launches),
      counted(static_cast<std::size_t>(std::ranges::count_if(index.kernels, is_launched)), "kernel"),
      title_of(index.origin), std::max(0.1, static_cast<double>(fs::file_size(file)) / mib))));
  out.line("The trace holds the program's kernel sources and data, and only you can read it.");
  out.line(
      printable(fmt::format("To check a driver with it: clrig diff {} --driver NAME", quoted_words({file}))));
  return out;
}

Document document_of(const DiffResult& result, const std::optional<fs::path>& report) {
  Document out{.json = json_of(result)};
  const auto findings = by_importance(result);
  for (const KernelFinding* finding : std::span(findings).first(std::min(findings.size(), most_shown))) {
    out.paragraph(printable(title_of(*finding) + ": " + message_of(*finding)));
    for (const std::string& note : finding->notes) out.line(printable("  " + note));
    if (finding->reproducer) out.line(printable("  Reproducer: " + *finding->reproducer));
  }
  add_rest_count(out, findings.size(), most_shown);
  add_omissions(out, "Neither cleared nor blamed on the driver:", result.undecided);
  out.blank();
  for (const std::string& note : result.notes) out.line(printable(note));
  out.line(printable(scope_of(result)));
  out.line(printable(verdict_of(result)));
  out.line(printable(fmt::format("Folder: {} (it holds the program's kernels and data)", result.folder)));
  if (report) out.line(printable("Report: " + report->string()));
  return out;
}

void store_json(const DiffResult& result) {
  replace_file(fs::path(result.folder) / "diff.json", dump(json_of(result), 2) + '\n', owner_only);
}

Json report_model_of(const DiffResult& result) {
  constexpr std::size_t longest_source = std::size_t{256} << 10U;
  constexpr std::array tones{"good", "bad", "", "inconclusive", "inconclusive"};
  Json findings = Json::array();
  for (const KernelFinding* finding : by_importance(result)) {
    const Failure failure = finding->failure.value_or(Failure{});
    findings.push_back({{"title", title_of(*finding)},
                        {"message", message_of(*finding)},
                        {"notes", finding->notes},
                        {"reproducer", encode(finding->reproducer)},
                        {"mismatch", encode(finding->mismatch)},
                        {"output", std::string(trim(failure.message + '\n' + failure.output))},
                        {"source", finding->source.substr(0, longest_source)},
                        {"is_source_cut", finding->source.size() > longest_source}});
  }
  return {{"verdict", verdict_of(result)}, {"tone", tones.at(static_cast<std::size_t>(result.status()))},
          {"scope", scope_of(result)},     {"good", title_of(result.good)},
          {"bad", title_of(result.bad)},   {"emulated", result.is_emulated()},
          {"findings", findings},          {"undecided", map_to_vector(result.undecided, omission_text)},
          {"notes", result.notes}};
}

}  // namespace clrig::diff
