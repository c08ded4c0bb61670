// Takes the place of what cmake/Windows.cmake leaves out: the commands that need Linux, and the files that
// need a library which MinGW-w64 does not bring.
#include "harness/cli/options.hpp"
#include "harness/cluster/cluster_run.hpp"
#include "harness/diff/programs_of_runs.hpp"
#include "harness/gate/ctest_step.hpp"
#include "harness/images/image_files.hpp"
#include "harness/output/terminal.hpp"
#include "harness/report/html/report_page.hpp"
#include "harness/results/quick_decoder.hpp"
#include "harness/trace/trace_file.hpp"
#include "harness/trial/junit_reader.hpp"
#include "harness/util/pattern.hpp"

namespace clrig {
namespace {

[[noreturn]] void refuse(const std::string& what) {
  throw std::runtime_error(
      what + " is unsupported on Windows; use clrig on Linux, which also reads the runs made here");
}

void add_missing_commands(const Parser& app) {
  for (const char* name : {"bisect", "bundle", "compatibility", "diff", "fleet", "history", "merge", "record",
                           "reference", "replay", "report", "schema", "size", "verify"})
    app.subcommand(name, "Only on Linux", [name]() -> Exit { refuse(std::string("clrig ") + name); })
        .accept_anything();
}

// After the others, in --help.
const RegisterSubcommand missing_commands("~", add_missing_commands);

}  // namespace

bool is_for_cluster(const RunOptions& /*command*/, const ClusterOptions& cluster) {
  if (cluster != ClusterOptions{}) refuse("--on, and the flags that go with it,");
  return false;
}

ClusterRun run_on_cluster(const RunOptions& /*command*/, const ClusterOptions& /*cluster*/,
                          const Catalogue& /*catalogue*/, const MessageCallback& /*on_note*/) {
  refuse("--on");
}

std::optional<fs::path> try_report(std::span<const Run> /*runs*/, const CompareOptions& /*options*/) {
  print_line(R"("clrig report", "bundle" and "size" need Linux; copy that folder there.)");
  return std::nullopt;
}

// No trial of a user's program passes on Windows, so there are none to compare.
void diff::compare_unchecked_programs(RunWriter& /*writer*/, const DriverSet& /*drivers*/,
                                      const MessageCallback& /*on_note*/) {}

gate::GateResult gate::run_gate(const Words& /*words*/, const RunParser& /*parse_run*/) {
  refuse("clrig-gate");
}

int gate::run_ctest_step(const Words& /*words*/, const RunParser& /*parse_run*/) {
  refuse("clrig ctest-step");
}

// Without simdjson, every text goes to decode().
struct QuickDecoder::Parser {};
QuickDecoder::QuickDecoder() = default;
QuickDecoder::~QuickDecoder() = default;

// NOLINTBEGIN(readability-convert-member-functions-to-static): on Linux they use the parser
std::optional<Manifest> QuickDecoder::manifest(const std::string& /*text*/) {
  return std::nullopt;
}

std::optional<Trial> QuickDecoder::trial(std::string_view /*padded*/, const Choice& /*choice*/) {
  return std::nullopt;
}
// NOLINTEND(readability-convert-member-functions-to-static)

Pattern::Pattern(const std::string& /*text*/) {
  refuse("reading numbers from a program's output");
}

trace::TraceFile::TraceFile(const fs::path& /*path*/) {
  refuse("reading a trace");
}

std::shared_ptr<const trace::TraceFile> trace::open_checked(const fs::path& path) {
  return std::make_shared<TraceFile>(path);
}

std::vector<TestRecord> read_junit(std::string_view /*xml*/) {
  refuse("reading JUnit XML");
}

std::string masked_xml(std::string_view /*xml*/) {
  refuse("reading JUnit XML");
}

void merge_repeated_tests(std::vector<TestRecord>& /*tests*/) {
  refuse("reading JUnit XML");
}

ImageUser image_user_of(const Axes& /*axes*/) {
  refuse("reading images");
}

ImageRequest image_request(const Axes& /*axes*/, ImageUser /*user*/) {
  refuse("reading images");
}

void check_image_path(const fs::path& /*path*/) {
  refuse("reading images");
}

void check_image_limits(const ImageRequest& /*request*/) {
  refuse("reading images");
}

TakenImages take_images(const ImageRequest& /*request*/, const TakeImage& /*take*/,
                        const std::function<void()>& /*beat*/) {
  refuse("reading images");
}

std::string images_digest_text(std::uint64_t /*digest*/) {
  refuse("reading images");
}

}  // namespace clrig
