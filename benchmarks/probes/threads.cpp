// The inside of the threads scenario. What is shared is made by the first thread, and the rest by each for
// itself.
#include "benchmarks/probes/user_events.hpp"
#include "benchmarks/worker/probe.hpp"

namespace clrig::threads_probe {
namespace {

enum class Shared : std::uint8_t { nothing, device, context, queue, events };
constexpr auto names_of(Shared /*tag*/) {
  return std::array{"nothing", "device", "context", "queue", "events"};
}

std::vector<Seat> take_seats(Crowd& crowd, const Probe& order, Shared shared) {
  std::optional<FoundDevice> device;
  if (shared >= Shared::device) device = find_device(order.pin, order.device, {});
  Seat common;
  if (device && shared >= Shared::context) {
    common.session = std::make_shared<Session>(*device);
    common.kernel = build_chore(*common.session);
  }

  std::vector<Seat> seats(crowd.size());
  // In one go, since a thread that is handed a device too early must use it before that is ready.
  crowd.each(device ? Phase::context : Phase::device, [&](std::size_t own) {
    auto& session = seats[own].session;
    if (!common.session) {
      session = std::make_shared<Session>(device ? *device : find_device(order.pin, order.device, {}));
    } else {
      session = shared == Shared::queue ? common.session
                                        : std::make_shared<Session>(common.session->with_own_queue());
    }
    seats[own].out = chore_buffer(*session);
  });
  crowd.each(Phase::build, [&](std::size_t own) {
    seats[own].kernel = common.kernel ? chore_like(*common.kernel) : build_chore(*seats[own].session);
  });
  return seats;
}

// Each round makes and releases a buffer too.
void launch_rounds(Crowd& crowd, const std::vector<Seat>& seats, Phase phase, std::uint32_t first,
                   std::uint32_t count) {
  crowd.each(phase, [&](std::size_t own) {
    const Session& session = *seats[own].session;
    for (std::uint32_t round = first; round < first + count; ++round) {
      const auto key = static_cast<std::uint32_t>((round * crowd.size()) + own);
      do_chore(session, seats[own].kernel.value(), chore_buffer(session), {key});
    }
  });
}

Metrics work(const ProbeCall& call) {
  const Probe& order = *call.order;
  const Shared shared = from_name<Shared>(text_at(order.axes, "shared")).value_or(Shared::nothing);
  const auto rounds = static_cast<std::uint32_t>(integer_at(order.axes, "rounds"));
  Crowd crowd(static_cast<std::size_t>(integer_at(order.axes, "threads")));
  auto seats = take_seats(crowd, order, shared);
  launch_rounds(crowd, seats, Phase::warmup, 0, 2);

  const Time began = Clock::now();
  if (shared == Shared::events) {
    for (std::uint32_t round = 1; round <= rounds; ++round) complete_user_events(crowd, seats, round);
  } else {
    launch_rounds(crowd, seats, Phase::measure, 2, rounds);
  }
  const Seconds took = Clock::now() - began;

  if (shared == Shared::events) {
    if (const auto warning = fail_user_events(crowd, seats)) call.warn(*warning);
    // Not released: what calls on that context do is now up to the driver.
    static auto* const kept = new std::vector<Seat>;
    *kept = std::move(seats);
  } else {
    crowd.each(Phase::teardown, [&](std::size_t own) { const Seat leaving = std::move(seats[own]); });
  }
  return {{"throughput", rounds * static_cast<double>(crowd.size()) / took.count()}};
}

const RegisterProbe registration("threads", work);

}  // namespace
}  // namespace clrig::threads_probe
