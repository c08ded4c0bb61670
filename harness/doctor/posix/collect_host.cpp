// Collects what can keep a user from a working driver: device nodes, limits and ImageMagick.
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <regex>
#include <set>

#include "harness/doctor/collect.hpp"
#include "harness/images/magick_workload.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/users.hpp"
#include "harness/scenarios/catalogue.hpp"
#include "harness/util/text.hpp"

namespace clrig::doctor {
namespace {

// Linux gives the initial PID namespace this number on every machine.
bool has_hosts_process_ids() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/ns/pid", ignored) == "pid:[4026531836]";
}

// A process whose open files cannot be read, such as another user's, is assumed to use the GPU.
bool may_use_gpu(const fs::path& process) {
  std::error_code error;
  for (fs::directory_iterator file(process / "fd", error), end; !error && file != end;
       file.increment(error)) {
    std::error_code unseen;
    const std::string target = fs::read_symlink(file->path(), unseen);
    if (target.starts_with("/dev/nvidia") || unseen == std::errc::permission_denied) return true;
  }
  return error == std::errc::permission_denied;
}

void collect_node(const fs::path& path, NodeKind kind, HostFacts& facts) {
  if (::access(path.c_str(), R_OK | W_OK) == 0) return;
  const int error = errno;
  struct stat status{};
  if ((error != EACCES && error != EPERM) || ::stat(path.c_str(), &status) != 0) return;
  std::error_code ignored;
  facts.nodes.push_back(
      {.kind = kind,
       .path = path,
       .owner = user_name(status.st_uid),
       .group = group_name(status.st_gid),
       .mode = status.st_mode & 0777U,
       .withheld = error == EPERM,
       .kernel_driver =
           fs::read_symlink("/sys/class/drm" / path.filename() / "device/driver", ignored).filename()});
}

std::optional<Magick> installed_magick(const CheckRunner& runner, Lines& gaps) {
  auto programs = find_programs("magick");
  if (programs.empty()) programs = find_programs("convert");
  if (programs.empty()) return std::nullopt;
  ProcessSet process_set(runner.hang_after());
  const ChildProcess& tool = process_set.start({{programs[0], "-version"}, own_environment(), false});
  const bool ended =
      process_set.wait_until([&] { return tool.is_done(); }, Clock::now() + ticks(runner.hang_after()));
  process_set.dismiss();
  if (!ended || tool.failed().value_or(Failed{}).failure.signal) {
    gaps.push_back(fmt::format("whether {} has OpenCL is unknown, since it {} when asked for its version",
                               programs[0].string(), ended ? "crashed" : "hung"));
  }

  Magick magick{.program = programs[0]};
  for (const auto& line : split(tool.output(), '\n')) {
    const auto words = split(line, ' ');
    if (line.starts_with("Version: ImageMagick ")) magick.version = words.at(2);
    if (line.starts_with("Features:")) magick.claims_opencl = contains(words, "OpenCL");
  }
  return magick.version.empty() ? std::nullopt : std::optional(magick);
}

// The worker gives up before it asks for a context if the library lacks OpenCL. It is stopped there, since
// ImageMagick's kernels take a quarter of a minute to build.
bool own_magick_lacks_opencl(CheckRunner& runner, const DriverFacts& driver) {
  const WorkloadInfo workload = magick_resize_info();
  if (!fs::exists(worker_of(workload))) return false;
  const PinnedDriver pinned = runner.isolate({.path = driver.library, .env = driver.driver.env}).with_layer();
  Axes axes{{"workload", workload.name}, {"images", std::string("16x16")}};
  for (const auto& axis : workload.axes) axes.emplace(axis.name, axis.standard);
  Launch launch{{worker_of(workload)}, pinned.environment};
  launch.environment["MAGICK_OCL_DEVICE"] = "OFF";

  ProcessSet process_set(runner.hang_after());
  ChildProcess& worker = process_set.start(launch);
  worker.tell(Prepare{pinned.pin, driver.listing.devices.at(0).id, axes});
  process_set.wait_until([&] { return worker.is_done() || worker.progress().phase() >= Phase::context; });
  process_set.dismiss();
  const std::string reason = worker.failed().value_or(Failed{}).failure.message;
  return contains(reason, "built without OpenCL");
}

void collect_nodes(HostFacts& facts) {
  const std::regex nvidia("nvidia(ctl|-uvm|[0-9]+)");
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/dev", ignored)) {
    if (std::regex_match(entry.path().filename().string(), nvidia))
      collect_node(entry, NodeKind::nvidia, facts);
  }
  collect_node("/dev/kfd", NodeKind::kfd, facts);
  // Compute needs only the render nodes, not the card nodes beside them.
  for (const auto& entry : fs::directory_iterator("/dev/dri", ignored)) {
    if (entry.path().filename().string().starts_with("renderD")) collect_node(entry, NodeKind::render, facts);
  }
  std::ranges::sort(facts.nodes, {}, &ClosedNode::path);
}

void collect_limits(HostFacts& facts) {
  const auto note = [&](auto resource, rlim_t enough, const char* what, char flag, rlim_t scale,
                        const char* unit) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur >= enough) return;
    facts.limits.push_back({fmt::format("{} is limited to {}{}", what, limit.rlim_cur / scale, unit),
                            fmt::format("ulimit -{}", flag)});
  };
  // Drivers reserve far more memory than they use, so no finite amount is surely enough.
  note(RLIMIT_AS, RLIM_INFINITY, "address space", 'v', 1024, " KiB");
  note(RLIMIT_DATA, RLIM_INFINITY, "the data segment", 'd', 1024, " KiB");
  note(RLIMIT_FSIZE, RLIM_INFINITY, "a file's size", 'f', 1024, " KiB");
  // These are finite on most machines, so only what is below the usual default counts. Threads count as
  // processes, and so does all else that the user runs.
  note(RLIMIT_NPROC, 4096, "the number of processes and threads", 'u', 1, "");
  note(RLIMIT_NOFILE, 1024, "the number of open files", 'n', 1, "");
  note(RLIMIT_STACK, 8 << 20, "the stack", 's', 1024, " KiB");
  // A compiler takes some seconds.
  note(RLIMIT_CPU, 60, "processor time", 't', 1, " s");
}

void collect_magick(CheckRunner& runner, HostFacts& facts) {
  if (const auto magick = installed_magick(runner, facts.gaps)) facts.magicks.push_back(*magick);
  const auto working = std::ranges::find_if(facts.drivers, &DriverFacts::ran_kernel);
  if (working != facts.drivers.end() && own_magick_lacks_opencl(runner, *working))
    facts.magicks.emplace_back();
  facts.has_unversioned_loader = find_library("libOpenCL.so", facts.environment).has_value();
}

}  // namespace

// NVML may give the host's ids, which in a container belong to other processes.
std::optional<std::string> process_name(unsigned pid) {
  const fs::path process = fs::path("/proc") / std::to_string(pid);
  const auto name = read_file(process / "comm");
  const auto owner = owner_of(process);
  if (!has_hosts_process_ids() || !name || !may_use_gpu(process) || !owner) return std::nullopt;
  return fmt::format("{}, user {}", trim(*name), user_name(*owner));
}

void collect_host(CheckRunner& runner, HostFacts& facts) {
  collect_nodes(facts);
  collect_limits(facts);
  collect_magick(runner, facts);
}

}  // namespace clrig::doctor
