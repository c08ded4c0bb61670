#include "harness/gate/results_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>

#include "harness/os/files.hpp"
#include "harness/os/interrupts.hpp"
#include "harness/os/lock_file.hpp"
#include "harness/output/terminal.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig::gate {
namespace {

std::string end_of(const std::string& log) {
  constexpr std::ptrdiff_t most_lines = 40;
  auto lines = split(log, '\n');
  if (lines.back().empty()) lines.pop_back();
  if (std::ssize(lines) > most_lines) lines.erase(lines.begin(), lines.end() - most_lines);
  return join(lines, "\n");
}

}  // namespace

void wait_for_lock(const Descriptor& file, const fs::path& name) {
  for (bool said = false; !try_lock(file); said = true) {
    if (errno != EWOULDBLOCK) throw UsageError("cannot lock " + name.string());
    if (!said) print_line("Waiting for another job that has locked " + name.string());
    sleep_for(std::chrono::milliseconds(100));
  }
}

Descriptor claim_results(const fs::path& folder) {
  // A marker file is needed, since names such as run and drivers.md could be the user's own.
  const fs::path mark = folder / ".clrig-gate";
  fs::create_directories(folder);
  if (!fs::is_empty(folder) && !fs::is_regular_file(mark)) {
    throw UsageError("{} holds files and is not an earlier gate's; give --out a new or empty folder",
                     folder.string());
  }
  Descriptor lock = open_file(mark, O_WRONLY | O_CREAT);
  wait_for_lock(lock, folder);
  if (fs::exists(folder / "run" / manifest_file)) fs::remove_all(folder / "run");
  for (const ResultFile& part : {between_drivers, against_baseline}) {
    for (const char* kind : {"xml", "md", "json"}) fs::remove(folder / fmt::format("{}.{}", part.name, kind));
  }
  for (const char* name : {"run.xml", summary_file, log_file, no_baseline_file}) fs::remove(folder / name);
  return lock;
}

void write_summary(const fs::path& folder, Exit status, const std::vector<std::string>& notices) {
  Document out;
  out.heading(1, status == Exit::ok ? "clrig passed"
                                    : fmt::format("clrig failed with status {}", static_cast<int>(status)));
  for (const auto& notice : notices) out.line(bold(notice));
  for (const ResultFile& part : {between_drivers, against_baseline}) {
    const auto markdown = read_file(folder / fmt::format("{}.md", part.name));
    if (!markdown) continue;
    out.heading(2, part.title);
    out.line(markup(std::string(trim(*markdown))));
  }
  out.heading(2, "The end of the log");
  out.verbatim(end_of(read_file(folder / log_file).value_or("")));
  replace_file(folder / summary_file, as_markdown(out));
}

}  // namespace clrig::gate
