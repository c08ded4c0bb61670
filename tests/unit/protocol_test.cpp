#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "harness/protocol/channel.hpp"
#include "harness/protocol/fault.hpp"
#include "harness/protocol/histogram.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/window.hpp"
#include "harness/protocol/words.hpp"

namespace clrig {
namespace {

using std::chrono::nanoseconds;

TEST(Histogram, QuantilesAreWithinOnePercentAndTheMaximumIsExact) {
  EXPECT_TRUE(rc::check([] {
    const auto latency = rc::gen::apply([](std::int64_t digits, int bits) { return digits << bits; },
                                        rc::gen::inRange<std::int64_t>(0, 4096), rc::gen::inRange(0, 30));
    auto values = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::int64_t>>(latency));
    std::array<Histogram, 2> halves;
    for (std::size_t i = 0; i < values.size(); ++i) halves.at(i % 2).add(nanoseconds(values[i]));
    halves[0].merge(halves[1]);

    std::ranges::sort(values);
    RC_ASSERT(halves[0].max().count() == values.back());
    for (const double fraction : {0.5, 0.99}) {
      const auto rank = static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(values.size())));
      RC_ASSERT(100 * std::abs(halves[0].quantile(fraction).count() - values[rank - 1]) <= values[rank - 1]);
    }
  }));
}

TEST(Window, ASteadyWorkerIsCreditedWithItsTrueRateWhereverTheWindowFalls) {
  EXPECT_TRUE(rc::check([] {
    const nanoseconds step(*rc::gen::inRange(1, 3000));
    const Time begin{nanoseconds(*rc::gen::inRange(0, 5000))};
    const Window window{begin, begin + nanoseconds(1000)};
    double steps = 0;
    for (Time at; at < Time(nanoseconds(10'000)); at += step) steps += window.credit(at, at + step);
    RC_ASSERT(std::abs(steps - (1000 / static_cast<double>(step.count()))) < 1e-9);
  }));
}

TEST(Channel, CarriesLongMessagesAndAnyBytesAndThenTheEnd) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  Channel<Order, Report> worker{Descriptor(ends[0])};
  EXPECT_FALSE(worker.poll());

  const std::string path = std::string(1 << 20, 'x') + '\xff' + '\0';
  const std::jthread harness([&] { Channel<Report, Order>(Descriptor(ends[1])).send(ListDevices{{path}}); });
  EXPECT_EQ(std::get<ListDevices>(worker.receive().value_or(Finish{})).pin.library, path);
  EXPECT_FALSE(worker.receive());
  EXPECT_FALSE(worker.is_open());
}

TEST(Fault, ReadsItsActionAndConditions) {
  const Fault fault = parse_fault("clWaitForEvents:slow=2.5ms:phase=measure:nth=7:rate=0.25");
  EXPECT_EQ(fault.action, Action::slow);
  EXPECT_DOUBLE_EQ(fault.delay.count(), 0.0025);
  EXPECT_EQ(fault.phase, Phase::measure);
  EXPECT_EQ(fault.nth, 7U);
  EXPECT_EQ(fault.rate, 0.25);
  EXPECT_EQ(parse_fault("clFlush:error=CL_OUT_OF_HOST_MEMORY").code, -6);
}

TEST(Fault, RefusesWhatWouldSilentlyDoNothing) {
  for (const char* text :
       {"clFlush", "clFlush:error=0", "clFlush:error=CL_OOPS", "clFlush:slow=2", "clFlush:skip",
        "clFlush:crash=1", "clFlush:crash:rate=0", "clFlush:crash:rate=nan", "clFlush:crash:nth=0",
        "clFlush:crash:phase=soon", "clFlush:crash:often", "clFlush: crash", "clCreateContext:limit",
        "clFlush:exclusive", "clCreateContext:stuck:rate=0.5"}) {
    EXPECT_THROW(parse_fault(text), std::invalid_argument) << text;
  }
}

TEST(Suggestion, GuessesOnlyWhenSomethingIsNear) {
  EXPECT_EQ(suggestion("FMA", {"stream", "fma"}), "did you mean \"fma\"?");
  EXPECT_EQ(suggestion("banana", {"stream", "fma"}), "expected one of: stream, fma");
}

}  // namespace
}  // namespace clrig
