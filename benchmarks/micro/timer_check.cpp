// Checks the device's timer against the host's clock.
#include <algorithm>
#include <array>

#include "benchmarks/micro/launch_checksum.hpp"
#include "benchmarks/worker/mapping.hpp"
#include "benchmarks/workloads/digest.hpp"
#include "kernels/digest.hpp"
#include "kernels/micro_timer.hpp"

namespace clrig::micro {
namespace {

// In a run that is shorter than this many overheads, the allowance for overhead could hide a wrong timer.
constexpr double conclusive_overheads = 10;
// The duration, in overheads, of a command that is run only to check the timer.
constexpr double long_overheads = 50;
// A busy host makes any one wait longer than its command.
constexpr int most_disagreements = 10;

bool agrees_with_host(const Timing& sum, Seconds overhead) {
  return sum.wall <= std::min(sum.time * clock_drift + overhead, 10 * sum.time);
}

// `run` times a command whose length is in proportion to its argument.
bool agrees_when_long(const ProfiledSession& session, std::size_t size, std::size_t most_size,
                      const auto& run) {
  for (int disagreements = 0; disagreements < most_disagreements;) {
    const Timing timing = run(size);
    if (timing.wall < long_overheads * session.overhead() && size < most_size) {
      size = std::min(4 * size, most_size);
    } else if (timing.time > conclusive_overheads * session.overhead() &&
               agrees_with_host(timing, session.overhead())) {
      return true;
    } else {
      ++disagreements;
    }
  }
  return false;
}

bool times_long_kernels(ProfiledSession& session) {
  constexpr std::size_t steps_per_turn = 128;
  // llvmpipe leaves a loop after 65,535 turns.
  constexpr std::size_t most_turns = 60000;
  const Kernel kernel = session.kernel(
      define_repeat(steps_per_turn) + std::string(kernels::digest) + std::string(kernels::micro_timer),
      "take_time");
  const Buffer result = session.allocate(sizeof(std::uint32_t));
  kernel.set(0, result);
  return agrees_when_long(session, 1, most_turns, [&](std::size_t turns) {
    std::array value{next_key()};
    kernel.set(1, value[0]);
    kernel.set(2, static_cast<std::uint32_t>(turns));
    Timing timing = session.launch(kernel, 1, 1, result);
    for (std::size_t step = 0; step < turns * steps_per_turn; ++step)
      value[0] = chain(value[0], static_cast<std::uint32_t>(step / steps_per_turn));
    session.expect(result, value);
    return timing;
  });
}

bool times_long_transfers(ProfiledSession& session, auto function) {
  const std::size_t most_bytes = session.size_for({{"size_kib", std::int64_t{0}}}, std::size_t{64} << 20U);
  const Buffer buffer = session.allocate(most_bytes);
  Pinned host(session, most_bytes);
  // A driver may find the memory for a buffer only when it is first used.
  session.write<std::uint8_t>(buffer, host.bytes());
  const bool agrees = agrees_when_long(session, most_bytes / 4, most_bytes, [&](std::size_t bytes) {
    Timing timing = session.time(function.name, 1, [&](std::size_t /*index*/, cl_event* event) {
      cl::call(function, session.queue(), buffer.get(), cl_bool{CL_FALSE}, std::size_t{0}, bytes,
               host.bytes().data(), 0U, nullptr, event);
    });
    wait_for_result(session, buffer, timing);
    return timing;
  });
  host.unmap(session);
  return agrees;
}

// Whether the timer is right for long commands. Checked once for each kind of command.
bool times_long_commands(ProfiledSession& session, std::string_view call) {
  static std::map<std::string_view, bool> known;
  if (const auto found = known.find(call); found != known.end()) return found->second;
  const Phase phase = progress().phase();
  progress().enter(Phase::setup);
  if (call == "clEnqueueWriteBuffer") {
    known[call] = times_long_transfers(session, CL(clEnqueueWriteBuffer));
  } else if (call == "clEnqueueReadBuffer") {
    known[call] = times_long_transfers(session, CL(clEnqueueReadBuffer));
  } else {
    known[call] = times_long_kernels(session);
  }
  progress().enter(phase);
  return known[call];
}

}  // namespace

Timing checked_against_host(Timing sum, std::int64_t runs) {
  if (sum.timer != Timer::device) return sum;
  const Seconds overhead = static_cast<double>(runs) * sum.session->overhead();
  if (agrees_with_host(sum, overhead) &&
      (sum.time > conclusive_overheads * overhead || times_long_commands(*sum.session, sum.call)))
    return sum;
  return {Timer::host_instead, sum.wall, sum.wall};
}

}  // namespace clrig::micro
