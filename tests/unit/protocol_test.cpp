#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "harness/protocol/channel.hpp"
#include "harness/protocol/fault.hpp"
#include "harness/protocol/histogram.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/window.hpp"
#include "harness/util/words.hpp"

namespace clrig {
namespace {

using std::chrono::nanoseconds;

TEST(Histogram, QuantilesAreWithinOne256thAndTheMaximumIsExact) {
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
      RC_ASSERT(256 * std::abs(halves[0].quantile(fraction).count() - values[rank - 1]) <= values[rank - 1]);
    }
  }));
}

TEST(Histogram, QuantilesMoveWithAChangeOfATenthOfAPercent) {
  const auto quantile = [](double fraction, double typical_ns, double spread, int samples) {
    Histogram histogram;
    for (int i = 0; i < samples; ++i)
      histogram.add(nanoseconds(std::llround(typical_ns * (1 - (spread * std::log((i + 0.5) / samples))))));
    return static_cast<double>(histogram.quantile(fraction).count());
  };
  for (int place = 0; place < 40; ++place) {
    const double typical_ns = 13'000 * std::pow(1.19, place);
    for (const double spread : {0.0001, 0.001, 0.05}) {
      for (const int samples : {150, 10'000}) {
        const double ratio =
            quantile(0.99, 1.001 * typical_ns, spread, samples) / quantile(0.99, typical_ns, spread, samples);
        EXPECT_THAT(ratio, testing::AllOf(testing::Gt(1.0001), testing::Lt(1.0025)))
            << typical_ns << " ns, spread " << spread << ", " << samples;
      }
    }
  }
}

TEST(StableModel, DropsWhatAnUpgradeChangesAndKeepsWhatTellsCardsApart) {
  const std::map<std::string, std::vector<std::string>> names{
      {"AMD Radeon RX 6800",
       {"AMD Radeon RX 6800 (navi21, LLVM 15.0.6, DRM 3.49, 6.1.0-18-amd64)",
        "AMD Radeon RX 6800 (radeonsi, navi21, ACO, DRM 3.61, 6.12.9+bpo-amd64)",
        "AMD Radeon RX 6800 (SIENNA_CICHLID, DRM 3.40.0, 5.10.0-8-amd64, LLVM 11.0.1)"}},
      {"AMD Radeon Graphics (renoir)",
       {"AMD Radeon Graphics (radeonsi, renoir, LLVM 19.1.7, DRM 3.59, 6.11.0)",
        "AMD Radeon Graphics (radeonsi, renoir, ACO, DRM 3.64, 6.16.0)",
        "AMD Radeon Graphics (RENOIR, DRM 3.42.0, 5.15.0, LLVM 13.0.1)"}},
      {"AMD POLARIS10", {"AMD POLARIS10 (DRM 3.23.0 / 4.15.0, LLVM 6.0.0)"}},
      {"llvmpipe", {"llvmpipe (LLVM 15.0.6, 256 bits)"}},
      {"zink (Mali-G610 (MESA_PANVK))", {"zink Vulkan 1.3(Mali-G610 (MESA_PANVK))"}},
      {"gfx90a", {"gfx90a:sramecc+:xnack-", "gfx90a+sram-ecc"}},
      {"Intel(R) UHD Graphics 630", {"Intel(R) UHD Graphics 630 [0x3e92]"}},
      {"Intel(R) Graphics [0x56a0]", {}},
      {"Mesa Intel(R) Xe Graphics (TGL GT2)", {}},
      {"NVIDIA H100 80GB HBM3", {}},
      {"", {}}};
  for (const auto& [model, spellings] : names) {
    EXPECT_EQ(stable_model(model), model);
    for (const auto& name : spellings) EXPECT_EQ(stable_model(name), model);
  }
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
  EXPECT_EQ(fault.action, FaultAction::slow);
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
