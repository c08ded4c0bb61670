#include "harness/report/history_folder.hpp"

#include <fmt/format.h>

#include "harness/results/reader.hpp"

namespace clrig::history {

void RunSearch::add(const Run& run) {
  archive.add(run);
  if (!run.trials.empty() || run.manifest.purpose) return;
  const auto& sittings = run.manifest.sittings;
  empty_[run.path] = sittings.empty() ? std::nullopt : std::optional(sittings.back().started);
}

void RunSearch::read(const fs::path& folder) {
  std::set<fs::path> inner;
  try {
    if (!visited_.insert(fs::canonical(folder)).second) return;
    const bool is_run = fs::exists(folder / manifest_file) || fs::exists(folder / journal_file);
    for (const auto& entry : fs::directory_iterator(folder)) {
      std::error_code ignored;
      if (entry.is_directory(ignored) && !(is_run && entry.path().filename() == evidence_folder))
        inner.insert(entry.path());
    }
    found_run = found_run || is_run;
    if (is_run) add(read_run(folder));
  } catch (const fs::filesystem_error& error) {
    unreadable.push_back(fmt::format("{}: {}", folder.string(), error.code().message()));
  } catch (const std::runtime_error& error) {
    unreadable.emplace_back(error.what());
  }
  // Links are followed last, so that a run goes by its own name and not by "latest".
  for (const bool links : {false, true}) {
    for (const auto& path : inner) {
      if (fs::is_symlink(path) == links) read(path);
    }
  }
}

Words RunSearch::skipped() const {
  const auto runs = archive.runs();
  Words sentences = unreadable;
  for (const auto& [path, started] : empty_) {
    if (!started || runs.empty() || *started >= runs.back()->started)
      sentences.push_back(path + " has no trials, and may be the newest run");
  }
  return sentences;
}

}  // namespace clrig::history
