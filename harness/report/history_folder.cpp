#include "harness/report/history_folder.hpp"

#include <fmt/format.h>

#include "harness/results/reader.hpp"

namespace clrig::history {
namespace {

void add_run(const Run& run, RunSearch& search) {
  search.archive.add(run);
  if (!run.trials.empty() || run.manifest.purpose) return;
  const auto& sittings = run.manifest.sittings;
  search.empty[run.path] = sittings.empty() ? std::nullopt : std::optional(sittings.back().started);
}

}  // namespace

void read_runs_under(const fs::path& folder, RunSearch& search) {
  std::set<fs::path> inner;
  try {
    if (!search.visited.insert(fs::canonical(folder)).second) return;
    const bool is_run = fs::exists(folder / manifest_file) || fs::exists(folder / journal_file);
    for (const auto& entry : fs::directory_iterator(folder)) {
      std::error_code ignored;
      if (entry.is_directory(ignored) && !(is_run && entry.path().filename() == evidence_folder))
        inner.insert(entry.path());
    }
    search.found_run = search.found_run || is_run;
    if (is_run) add_run(read_run(folder), search);
  } catch (const fs::filesystem_error& error) {
    search.skipped.push_back(fmt::format("{}: {}", folder.string(), error.code().message()));
  } catch (const std::runtime_error& error) {
    search.skipped.emplace_back(error.what());
  }
  // Links are followed last, so that a run goes by its own name and not by "latest".
  for (const bool links : {false, true}) {
    for (const auto& path : inner) {
      if (fs::is_symlink(path) == links) read_runs_under(path, search);
    }
  }
}

std::vector<std::string> newer_empty_runs(const RunSearch& search) {
  const auto runs = search.archive.runs();
  std::vector<std::string> sentences;
  for (const auto& [path, started] : search.empty) {
    if (!started || runs.empty() || *started >= runs.back()->started)
      sentences.push_back(path + " has no trials, and may be the newest run");
  }
  return sentences;
}

}  // namespace clrig::history
