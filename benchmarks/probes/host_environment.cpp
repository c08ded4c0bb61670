// Probes that compare a process's floating-point mode, variables and limits before and after it uses OpenCL.
#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cfenv>
#include <clocale>

#include "benchmarks/worker/probe.hpp"
#include "harness/util/words.hpp"

#ifdef __x86_64__
#include <fpu_control.h>
#include <xmmintrin.h>

#include "harness/os/environment.hpp"
#endif

namespace clrig::host_environment_probe {
namespace {

using Settings = std::map<std::string, std::string>;

#ifdef __x86_64__
constexpr unsigned flush_to_zero = 0x8000;
constexpr unsigned denormals_are_zero = 0x40;
#endif

Settings floating_point() {
  Settings mode{{"rounding", std::to_string(std::fegetround())},
                {"trapped exceptions", std::to_string(::fegetexcept())}};
#ifdef __x86_64__
  // The C library reads those two from the x87 unit alone.
  const unsigned sse = _mm_getcsr();
  mode["rounding"] += ' ' + std::to_string(sse & _MM_ROUND_MASK);
  mode["trapped exceptions"] += ' ' + std::to_string(sse & _MM_MASK_MASK);
  mode["flushing of denormals"] = std::to_string(sse & (flush_to_zero | denormals_are_zero));
  fpu_control_t x87 = 0;
  _FPU_GETCW(x87);
  mode["x87 precision"] = std::to_string(x87 & _FPU_EXTENDED);
#endif
  return mode;
}

Settings process() {
  std::error_code ignored;
  const mode_t mask = ::umask(0);
  ::umask(mask);
  cpu_set_t processors{};
  ::sched_getaffinity(0, sizeof processors, &processors);
  Settings all{{"working folder", fs::current_path(ignored)},
               {"umask", std::to_string(mask)},
               {"locale", std::setlocale(LC_ALL, nullptr)},
               {"priority", std::to_string(::getpriority(PRIO_PROCESS, 0))},
               {"processor affinity", {reinterpret_cast<const char*>(&processors), sizeof processors}}};
  for (const auto& [resource, name] : {std::pair{RLIMIT_AS, "address space"},
                                       {RLIMIT_CORE, "core size"},
                                       {RLIMIT_DATA, "data size"},
                                       {RLIMIT_MEMLOCK, "locked memory"},
                                       {RLIMIT_NOFILE, "descriptors"},
                                       {RLIMIT_STACK, "stack size"}}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    all[fmt::format("limit on {}", name)] = fmt::format("{} {}", limit.rlim_cur, limit.rlim_max);
  }
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    all["standard streams"] += fs::read_symlink(fmt::format("/proc/self/fd/{}", stream), ignored);
  return all;
}

struct Snapshot {
  Settings of_floating_point = floating_point();
  Settings of_variables = own_environment();
  Settings of_process = process();
};

const Snapshot* before = nullptr;

// A driver that resets a setting to its default is noticed only if the process had changed that setting.
void set_unusual_settings() {
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | flush_to_zero | denormals_are_zero);
#endif
  std::setlocale(LC_ALL, "C.UTF-8");
  ::umask(027);
}

Metrics snapshot_before(const ProbeCall& call) {
  if (flag_at(call.order->axes, "unusual")) set_unusual_settings();
  before = new Snapshot;
  return {};
}

// Names only, since values may be secrets.
std::string changed(const Settings& was, const Settings& is) {
  std::vector<std::string> names;
  for (const auto& [name, value] : was) {
    if (!is.contains(name) || is.at(name) != value) names.push_back(name);
  }
  return join(names);
}

Metrics compare_after(const ProbeCall& call) {
  const Snapshot after;
  Settings added = after.of_variables;
  for (const auto& variable : before->of_variables) added.erase(variable.first);
  Facts facts{{"floating_point_changed", changed(before->of_floating_point, after.of_floating_point)},
              {"variables_changed", changed(before->of_variables, after.of_variables)},
              {"variables_added", changed(added, {})},
              {"settings_changed", changed(before->of_process, after.of_process)}};
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  call.note(std::move(facts));
  return {};
}

const RegisterProbe first("environment-before", snapshot_before);
const RegisterProbe second("environment-after", compare_after);

}  // namespace
}  // namespace clrig::host_environment_probe
