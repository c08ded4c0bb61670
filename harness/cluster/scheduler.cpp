#include "harness/cluster/scheduler.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "harness/masking/secrets.hpp"
#include "harness/os/argv.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/files.hpp"
#include "harness/util/text.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

// Clients have time limits of their own, which are shorter.
constexpr std::chrono::minutes client_timeout(2);
constexpr std::array client_settings{"SQUEUE_",     "SINFO_",        "SCANCEL_",       "SACCT_",
                                     "SBATCH_WAIT", "SBATCH_ARRAY_", "SBATCH_CLUSTERS"};

std::vector<std::string> client_environment() {
  std::vector<std::string> entries;
  for (const auto& variable : own_environment()) {
    const std::string& name = variable.first;
    const auto begins = [&](const char* prefix) { return name.starts_with(prefix); };
    // Outside a job, variables that look like a job's are the user's settings for the clients, and are kept.
    if (is_visibility_variable(name) || (this_job() && is_job_variable(name)) ||
        std::ranges::any_of(client_settings, begins))
      continue;
    entries.push_back(name + '=' + variable.second);
  }
  return entries;
}

// Files in memory, since pipes would need a loop to keep them from filling.
Descriptor memory_file() {
  Descriptor file(::memfd_create("client", MFD_CLOEXEC));
  if (!file) throw_errno("cannot make a file in memory");
  return file;
}

std::string content_of(const Descriptor& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get())).value_or("");
}

int start_client(const std::vector<std::string>& words, const std::array<Descriptor, 3>& streams) {
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  for (int number = 0; const Descriptor& stream : streams)
    ::posix_spawn_file_actions_adddup2(&actions, stream.get(), number++);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  int pid = 0;
  const int error = ::posix_spawnp(&pid, words[0].c_str(), &actions, &attributes, Argv(words).get(),
                                   Argv(client_environment()).get());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  throw SchedulerError(fmt::format("cannot run {}: {}; --on needs a host that can submit jobs", words[0],
                                   std::strerror(error)));
}

}  // namespace

std::string run_client(const std::vector<std::string>& words, std::string_view input) {
  const std::array streams{memory_file(), memory_file(), memory_file()};
  write_all(streams[0], input, "the input of " + words[0]);
  ::lseek(streams[0].get(), 0, SEEK_SET);
  const int pid = start_client(words, streams);
  int status = 0;
  const auto ends_within = [&](auto timeout) {
    for (const Time deadline = Clock::now() + timeout; ::waitpid(pid, &status, WNOHANG) == 0;) {
      if (Clock::now() >= deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
    return true;
  };
  if (!ends_within(client_timeout)) {
    ::kill(-pid, SIGKILL);
    // A client that is stuck on a network file system may not die even of SIGKILL.
    ends_within(std::chrono::seconds(2));
    throw SchedulerError(fmt::format("{} gave no answer in {}", words[0], duration_text(client_timeout)));
  }
  if (status == 0) return content_of(streams[1]);
  std::vector<std::string> lines;
  for (const auto& line : split(masking::masked(content_of(streams[2])), '\n')) {
    if (!trim(line).empty() && lines.size() < 3) lines.emplace_back(trim(line));
  }
  const std::string said = lines.empty() ? "it failed with no error message" : join(lines, "; ");
  throw SchedulerError(said.starts_with(words[0]) ? said : words[0] + ": " + said);
}

std::vector<std::vector<std::string>> rows_in(const std::string& output, char separator, std::size_t fields) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& line : split(output, '\n')) {
    if (auto row = split(line, separator); !line.empty() && row.size() >= fields)
      rows.push_back(std::move(row));
  }
  return rows;
}

bool has_option_about(const JobRequest& request, std::string_view word) {
  return std::ranges::any_of(request.options, [&](const std::string& option) {
    return lower_case(option.substr(0, option.find('='))).find(word) != std::string::npos;
  });
}

std::vector<std::string> job_command(const Submission& job) {
  return {own_file("bin/clrig"), "job", job.folder};
}

std::unique_ptr<Scheduler> scheduler_for(const JobRequest& request) {
  return request.scheduler == SchedulerKind::slurm ? slurm_scheduler(request) : htcondor_scheduler(request);
}

}  // namespace clrig
