// Turns the options of `clrig record` and `clrig diff` into drivers, devices, a program and a folder.
#include "harness/plan/commands.hpp"

#include "harness/diff/diff.hpp"
#include "harness/diff/reduce.hpp"
#include "harness/drivers/device_lock.hpp"
#include "harness/drivers/discovery.hpp"
#include "harness/masking/command_secrets.hpp"
#include "harness/runner/run_request.hpp"
#include "harness/runner/trial_text.hpp"
#include "harness/trace/trace_file.hpp"
#include "harness/util/text.hpp"

namespace clrig::diff {
namespace {

constexpr const char* kept_trace = "program.trace";

// The folder of an earlier diff stands for its trace.
fs::path trace_at(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? path / kept_trace : path;
}

Command command_in(const RecordOptions& options) {
  const DraftCommand draft = command_from_flags(options.program, options.with);
  check_command(draft);
  if (draft.command.junit || draft.command.devices || draft.command.unobserved)
    throw UsageError("--with: junit, devices and unobserved do not apply to a recording");
  return masking::command_with_secrets({.axes = {{command_axis, draft.name}}, .command = draft.command})
      .value_or(Command{});
}

std::vector<Driver> drivers_in(const RecordOptions& options) {
  auto known = known_drivers();
  if (options.drivers.empty()) return known;
  std::vector<Driver> named;
  for (const std::string& name : options.drivers) {
    if (!contains(named, name, &Driver::name)) named.push_back(driver_named(known, name, "--driver"));
  }
  return named;
}

// The first driver that has a matching GPU, or else any matching device. Added drivers come after the
// system's.
std::string default_driver(const DriverSet& drivers, const std::vector<Driver>& known,
                           const Words& selectors) {
  std::optional<std::pair<int, std::string>> best;
  for (const DriverRecord& record : drivers.drivers()) {
    for (const Device& device : record.devices) {
      const auto matches = [&](const std::string& selector) { return selects(selector, device); };
      if (record.emulated || (!selectors.empty() && std::ranges::none_of(selectors, matches))) continue;
      const bool is_system = find_by(known, record.name, &Driver::name)->origin == Origin::system;
      const int rank = (device.type == "gpu" ? 2 : 0) + (is_system ? 1 : 0);
      if (!best || rank > best->first) best = {rank, record.name};
    }
  }
  if (!best && !selectors.empty())
    throw UsageError(R"(--device: nothing matches; "clrig devices" lists the devices)");
  if (!best) throw std::runtime_error(R"(no OpenCL device was found; see "clrig doctor")");
  return best->second;
}

void check_trace_target(const fs::path& file) {
  std::error_code ignored;
  if (!file.has_filename()) throw UsageError("--out needs the name of a file, such as job.trace");
  // It may be the only recording from before an upgrade.
  if (fs::exists(fs::symlink_status(file, ignored)))
    throw UsageError("{} already exists; remove it, or choose another --out", file.string());
  if (const fs::path parent = fs::absolute(file).parent_path() / ""; !can_access(parent, Access::write))
    throw UsageError("--out: cannot write in {}: {}", parent.string(), errno_text(errno));
}

// It will hold the user's code and data, so it is for the owner alone. False if it was there.
bool make_private_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder, error) && (!fs::is_directory(folder, error) || !fs::is_empty(folder, error)))
    throw UsageError("{} already exists and is not an empty folder; choose another --out", folder.string());
  const bool is_new = fs::create_directories(folder, error);
  if (error) throw UsageError("--out: cannot make {}: {}", folder.string(), error.message());
  if (is_new) fs::permissions(folder, fs::perms::owner_all);
  return is_new;
}

void check_diff_usage(const RecordOptions& options, bool has_file, const DiffSettings& settings) {
  if (has_file == !options.program.empty()) throw UsageError("give either a trace, or a program after --");
  if (has_file && !options.with.empty())
    throw UsageError("--with describes the program after --, and there is none");
  if (options.drivers.empty() || options.drivers.size() > 2 || (!has_file && options.drivers.size() == 1)) {
    throw UsageError(has_file
                         ? "name the driver to check with --driver, after the good one if that is here too"
                         : "name two drivers, the good one first: --driver GOOD --driver BAD");
  }
  if (!settings.reduces_source) return;
  find_cvise();
  if (options.drivers.size() == 1)
    throw UsageError("--reduce needs the good driver too, to give each variant's right results");
  if (!Oclgrind::find())
    throw UsageError(
        "--reduce needs Oclgrind, to reject variants with undefined behaviour (Debian: oclgrind)");
}

}  // namespace

Recording record_trace(const RecordOptions& options, Seconds hang_after, const MessageCallback& on_note) {
  if (options.program.empty()) throw UsageError("give the program to record after --");
  const fs::path file = options.out.value_or("");
  check_trace_target(file);
  const auto known = drivers_in(options);
  const Command command = command_in(options);
  const DriverSet drivers(known, hang_after);
  Side side = side_of(
      drivers, options.drivers.empty() ? default_driver(drivers, known, options.devices) : options.drivers[0],
      options.devices);
  const DeviceLock lock = lock_devices({side.origin.device}, on_note);
  const Supervisor scratch;
  const trace::ChunkStore store(scratch.scratch() / "store");
  Recording recording = record_program(side, command, store, on_note);
  examine(side, store, recording.index);
  if (recording.has_launches()) trace::write_trace(file, recording.index, store);
  return recording;
}

DiffResult diff_drivers(const RecordOptions& options, const std::optional<std::string>& file,
                        DiffSettings settings, Seconds hang_after, const MessageCallback& on_note) {
  check_diff_usage(options, file.has_value(), settings);
  const auto named = drivers_in(options);
  const auto opened = file ? trace::open_checked(trace_at(*file)) : nullptr;
  const Command command = opened ? Command{} : command_in(options);
  const DriverSet drivers(named, hang_after);
  const std::string recorded_on = opened ? opened->index().origin.device : "";
  std::optional<Side> good;
  if (options.drivers.size() == 2) good = side_of(drivers, options.drivers[0], options.devices, recorded_on);
  const Side bad =
      side_of(drivers, options.drivers.back(), options.devices, good ? good->origin.device : recorded_on);

  const fs::path folder = folder_for(options.out);
  const bool is_new = make_private_folder(folder);
  settings.folder = folder;
  settings.trace_file = folder / kept_trace;
  const DeviceLock lock = lock_devices({good.value_or(bad).origin.device, bad.origin.device}, on_note);
  try {
    DiffResult result = opened ? diff_trace(good, bad, opened, settings, on_note)
                               : diff_program(good.value_or(bad), bad, command, settings, on_note);
    result.folder = folder;
    return result;
  } catch (...) {
    // This removes only an empty folder.
    std::error_code ignored;
    if (is_new) fs::remove(folder, ignored);
    throw;
  }
}

}  // namespace clrig::diff
