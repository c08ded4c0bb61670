#include "harness/report/html/report_page.hpp"

#include <fmt/format.h>

#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"
#include "harness/output/terminal.hpp"
#include "harness/process/process_set.hpp"
#include "harness/report/diff_text.hpp"
#include "harness/report/history_folder.hpp"
#include "harness/report/html/sections.hpp"
#include "harness/results/reader.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

// The Python package prints this, and writes nothing, if the page would be over `largest_page`.
constexpr std::string_view too_large = "the page is too large";

// Every report has this in its title, which tells it from a file of the user's.
constexpr const char* report_title = "clrig report: ";

[[noreturn]] void lack_python(const std::string& cause) {
  throw std::runtime_error(fmt::format(
      "{}. Drawing a report needs Python 3.10 or later with matplotlib and Jinja2 (Debian: "
      "python3-matplotlib "
      "python3-jinja2), and CLRIG_PYTHON can name the interpreter. Everything else works without it, and "
      "\"clrig report\" can draw the run later on another host",
      cause));
}

// A distribution's Python packages are visible to its own interpreter, which need not be the first on PATH.
std::string find_python() {
  const auto is_fit = [](const std::string& python) {
    constexpr const char* check =
        "import sys; from importlib.util import find_spec; "
        "sys.exit(not (sys.version_info >= (3, 10) and find_spec('matplotlib') and find_spec('jinja2')))";
    return !run_tool({python, "-c", check}).problem;
  };
  if (const auto chosen = environment_variable("CLRIG_PYTHON")) {
    if (is_fit(*chosen)) return *chosen;
    lack_python("CLRIG_PYTHON is " + *chosen + ", which cannot draw");
  }
  auto candidates = find_programs("python3");
  if (fs::exists("/usr/bin/python3")) candidates.emplace_back("/usr/bin/python3");
  for (const auto& python : candidates) {
    if (is_fit(python)) return python;
  }
  lack_python("there is no Python here that can draw");
}

Words python_command(const std::string& python, const char* module, const fs::path& model,
                     const fs::path& page) {
  // Not -m, which would put the current folder first on the module path.
  const std::string start = fmt::format(
      "import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module('{}', run_name='__main__')",
      module);
  return {python, "-B", "-c", start, own_file("share/clrig/python"), model, page};
}

std::optional<fs::path> try_writing(const fs::path& file, const auto& write) try {
  write();
  return file;
} catch (const std::exception& error) {
  print_error(std::string("no report was written: ") + error.what());
  return std::nullopt;
}

void write_report(const report::ReportRequest& request, const fs::path& file,
                  const std::optional<ChartFiles>& charts) {
  const std::string python = find_python();
  const report::ReportInput input(request);
  const Supervisor scratch;
  const fs::path model = scratch.scratch() / "model.json";
  Words words = python_command(python, "clrig_report", model, file);
  if (charts) words.insert(words.end(), {charts->folder, charts->format});

  for (std::optional limits = report::PageLimits{}; limits;) {
    Json document = report::model_of(input, *limits);
    document["largest_page"] = report::largest_page;
    replace_file(model, dump(document));
    const auto result = run_tool(words);
    if (!result.problem) return;
    limits = limits->halved();
    if (!limits || result.output.find(too_large) == std::string::npos)
      throw std::runtime_error(fmt::format("{} {}:\n{}", python, *result.problem, trim(result.output)));
  }
}

// Whether the paths are one folder that is not itself a run.
bool is_history_folder(const Words& paths) {
  std::error_code ignored;
  const fs::path path = paths[0];
  return paths.size() == 1 && fs::is_directory(path, ignored) && !fs::exists(path / manifest_file, ignored) &&
         !fs::exists(path / journal_file, ignored);
}

}  // namespace

fs::path report_on(const Words& paths, report::ReportRequest request, const std::optional<std::string>& out,
                   const std::optional<ChartFiles>& charts) {
  fs::path file = out.value_or(paths.size() == 1 ? fs::path(paths[0]) / report_file : report_file);
  if (is_part_of_run(file) || fs::is_directory(file))
    throw UsageError("--out " + file.string() + ": expected the name of an HTML file");
  if (!out && read_file(file).value_or(report_title).find(report_title) == std::string::npos)
    throw UsageError(file.string() +
                     " is not a report of clrig's, and would be replaced; name a file with --out");

  Words folders = paths;
  std::optional<history::RunSearch> search;
  if (is_history_folder(paths)) {
    search.emplace(paths[0], request.options.expectations);
    for (const auto& reason : search->unreadable) print_error("skipped: " + reason);
    const auto found = search->archive.runs();
    if (found.empty()) {
      throw UsageError(
          "{} is not a run: expected a folder with a {} in it, or a folder of runs that have trials",
          paths[0], manifest_file);
    }
    request.archive = &search->archive;
    request.folder = paths[0];
    request.skipped = search->skipped();
    folders = {found.back()->path};
  }
  const auto runs = read_runs(folders, request.sizing ? Detail::all : Detail::outline);
  request.runs = runs;
  write_report(request, file, charts);
  return file;
}

std::optional<fs::path> try_report(std::span<const Run> runs, const CompareOptions& options) {
  return try_report(report::ReportRequest{runs, options});
}

std::optional<fs::path> try_report(const report::ReportRequest& request) {
  const fs::path file = request.runs.back().path / report_file;
  return try_writing(file, [&] { write_report(request, file, {}); });
}

std::optional<fs::path> try_diff_report(const diff::DiffResult& result) {
  const fs::path file = fs::path(result.folder) / report_file;
  return try_writing(file, [&] {
    const Supervisor scratch;
    const fs::path model = scratch.scratch() / "model.json";
    write_file(model, dump(diff::report_model_of(result)));
    const auto drawn = run_tool(python_command(find_python(), "clrig_report.diff_page", model, file));
    if (drawn.problem)
      throw std::runtime_error(fmt::format("Python {}:\n{}", *drawn.problem, trim(drawn.output)));
  });
}

}  // namespace clrig
