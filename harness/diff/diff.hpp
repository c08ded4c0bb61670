// `clrig record` and `clrig diff`.
#pragma once

#include "harness/diff/findings.hpp"
#include "harness/diff/recording.hpp"

namespace clrig::diff {

// The options that both commands have.
struct RecordOptions {
  Words drivers;
  Words devices;
  // The user's program, and its --with settings.
  Words program;
  Words with;
  std::optional<std::string> out;
};

// Writes the trace, even if the program failed. Throws UsageError.
Recording record_trace(const RecordOptions& options, Seconds hang_after, const MessageCallback& on_note);

struct DiffSettings {
  // Where the reproducers go. Without it, findings get none, and their build options are not tried.
  std::optional<fs::path> folder;
  // Without it, times are not compared.
  std::optional<double> margin_percent;
  // For adding trials to the timing, and again for each reduction.
  std::optional<Seconds> budget;
  bool reduces_source = false;
  // Whether the program is run on the suspect too, if no launch shows a fault.
  bool runs_program_on_suspect = true;
  // Where to keep the program's trace.
  std::optional<fs::path> trace_file;
};

// Compares a trace's launches, or a program's, between the drivers that the options name. `settings.folder`
// and `settings.trace_file` are chosen here. Throws UsageError.
DiffResult diff_drivers(const RecordOptions& options, const std::optional<std::string>& file,
                        DiffSettings settings, Seconds hang_after, const MessageCallback& on_note);

// The same for a program, on drivers whose devices the caller has locked. Throws if it fails on the good
// driver.
DiffResult diff_program(Side good, Side bad, const Command& command, const DiffSettings& settings,
                        const MessageCallback& on_note);

// The same for a trace. Without `good`, the stored results are the right ones.
DiffResult diff_trace(std::optional<Side> good, Side bad, std::shared_ptr<const trace::TraceFile> file,
                      const DiffSettings& settings, const MessageCallback& on_note);

}  // namespace clrig::diff
