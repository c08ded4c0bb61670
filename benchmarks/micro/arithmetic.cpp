#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

#include "benchmarks/micro/launch_checksum.hpp"
#include "benchmarks/micro/limits.hpp"
#include "benchmarks/micro/shapes.hpp"
#include "kernels/micro_arithmetic.hpp"

namespace clrig::micro::arithmetic_cases {
namespace {

using Uints = std::vector<std::uint32_t>;

// Work-items begin at this many different places in the ring of inputs. Few, since the host recomputes each
// lane of each.
constexpr std::uint32_t starts = 11;
// Enough that on a GPU the loop's own instructions are under 1%.
constexpr std::uint32_t lane_steps_per_round = 512;
// The constant c of the map x^2 + c. It is chaotic, and exact in half precision, where it gives no subnormal,
// no result that rounding twice would change, and no cycle shorter than 91.
constexpr float offset = -1.9609375F;

// The host's versions of the recurrences in micro_arithmetic.cl. Each turns inputs into what END adds.
template <class Number>
std::vector<Number> iterate(const Uints& inputs, std::uint32_t steps, auto step) {
  auto values = map_to_vector(inputs, [](std::uint32_t input) { return static_cast<Number>(input) / 256; });
  for (std::uint32_t i = 0; i < steps; ++i) {
    for (Number& x : values) x = step(x);
  }
  return values;
}

void follow_fp32(Uints& lanes, std::uint32_t steps) {
  std::ranges::transform(iterate<float>(lanes, steps, [](float x) { return std::fma(x, x, offset); }),
                         lanes.begin(), [](float x) { return std::bit_cast<std::uint32_t>(x); });
}

void follow_fp64(Uints& lanes, std::uint32_t steps) {
  std::ranges::transform(
      iterate<double>(lanes, steps, [](double x) { return std::fma(x, x, double{offset}); }), lanes.begin(),
      [](double x) {
        const auto bits = std::bit_cast<std::uint64_t>(x);
        return static_cast<std::uint32_t>(bits ^ (bits >> 32U));
      });
}

// Emulates half precision in floats, which have 13 more bits of fraction and an exponent that is biased by
// 112 more.
void follow_fp16(Uints& lanes, std::uint32_t steps) {
  const auto step = [](float x) {
    const auto bits = std::bit_cast<std::uint32_t>((x * x) + offset);
    return std::bit_cast<float>((bits + 0xfffU + ((bits >> 13U) & 1U)) & ~0x1fffU);
  };
  std::ranges::transform(iterate<float>(lanes, steps, step), lanes.begin(), [](float x) {
    const auto bits = std::bit_cast<std::uint32_t>(x);
    return ((bits >> 31U) << 15U) | (((bits & 0x7fffffffU) >> 13U) - (112U << 10U));
  });
}

void follow_int32(Uints& lanes, std::uint32_t steps) {
  Uints others = lanes;
  for (std::uint32_t& y : others) y += 0x9e3779b1U;
  for (std::uint32_t i = 0; i < steps; ++i) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane] += others[lane] * others[lane];
      others[lane] += lanes[lane] * lanes[lane];
    }
  }
  std::ranges::transform(lanes, others, lanes.begin(), std::bit_xor{});
}

void follow_int24(Uints& lanes, std::uint32_t steps) {
  static_assert((Extent::most_rounds * lane_steps_per_round) + 256 < (1U << 24U));
  for (std::uint32_t& x : lanes) x += steps;
}

struct Kind {
  const char* name;
  const char* macro;
  const char* help;
  void (*follow)(Uints&, std::uint32_t);
  int multiply_adds_per_step;
  std::optional<double> HardwareLimits::* limit;
  // The query for the type's floating-point configuration, which must round to nearest. Zero if every device
  // has the type.
  cl_device_info configuration;
};

constexpr std::array kinds{
    Kind{"fp16", "FP16", "Half-precision fused multiply-adds", follow_fp16, 1, nullptr,
         CL_DEVICE_HALF_FP_CONFIG},
    Kind{"fp32", "FP32", "Single-precision fused multiply-adds", follow_fp32, 1, &HardwareLimits::fp32, 0},
    Kind{"fp64", "FP64", "Double-precision fused multiply-adds", follow_fp64, 1, &HardwareLimits::fp64,
         CL_DEVICE_DOUBLE_FP_CONFIG},
    Kind{"int24", "INT24", "Multiply-adds by mad24", follow_int24, 1, &HardwareLimits::int32, 0},
    Kind{"int32", "INT32", "32-bit integer multiply-adds", follow_int32, 2, &HardwareLimits::int32, 0},
};

std::uint32_t lanes_of(KernelShape shape) {
  return shape.width * shape.chains;
}

// Optimisers take seconds over a long chain of integer products, and those leave issue slots free for the
// loop.
std::uint32_t steps_per_round(const Kind& kind, KernelShape shape) {
  const std::uint32_t steps = lane_steps_per_round / lanes_of(shape);
  return kind.follow == follow_int32 ? std::min(steps, 8U) : steps;
}

// Not by fmt 9's {:a}, which follows the locale that a driver may have set.
std::string float_literal(double number) {
  std::array<char, 32> digits{};
  auto* end = std::to_chars(digits.begin(), digits.end(), std::abs(number), std::chars_format::hex).ptr;
  return (number < 0 ? "-0x" : "0x") + std::string(digits.begin(), end) + 'f';
}

Kernel kernel_for(ProfiledSession& session, const Kind& kind, KernelShape shape) {
  Kernel kernel = session.kernel(define(kind.macro, "") + define("OFFSET", float_literal(offset)) +
                                     define("STARTS", starts) + define_repeat(steps_per_round(kind, shape)) +
                                     shape_source(shape) + std::string(kernels::micro_arithmetic),
                                 "arithmetic");
  require_fit(session, kernel, shape);
  return kernel;
}

class Arithmetic : public ChecksumCase {
 public:
  Arithmetic(const std::shared_ptr<ProfiledSession>& on, const Kind& kind, KernelShape shape)
      : ChecksumCase(on, kernel_for(*on, kind, shape), Extent::to_fill(*on, shape.group)),
        kind_(&kind),
        shape_(shape),
        inputs_(starts + lanes_of(shape)),
        ring_(on->allocate(inputs_.size() * sizeof(std::uint32_t))) {
    for (std::uint32_t i = 0; i < inputs_.size(); ++i) inputs_[i] = 1 + (i * 97 % 251);
    on->write<std::uint32_t>(ring_, inputs_);
    kernel().set(3, ring_);
    kernel().set(4, 1U);
  }

  [[nodiscard]] double work() const override {
    return 2 * extent().item_rounds() * steps_per_round(*kind_, shape_) * lanes_of(shape_) *
           kind_->multiply_adds_per_step;
  }

 private:
  [[nodiscard]] LaunchChecksum::Sums sums() const override {
    Uints results = inputs_;
    kind_->follow(results, extent().rounds * steps_per_round(*kind_, shape_));
    std::array<std::uint32_t, starts> by_start{};
    for (std::uint32_t start = 0; start < starts; ++start) {
      const auto own = std::span(results).subspan(start, lanes_of(shape_));
      by_start.at(start) = std::accumulate(own.begin(), own.end(), 0U);
    }
    return [by_start](std::size_t item) { return by_start[item % starts]; };
  }

  const Kind* kind_;
  KernelShape shape_;
  Uints inputs_;
  Buffer ring_;
};

std::optional<std::string> lacking(const Kind& kind, const FoundDevice& device) {
  if (kind.configuration == 0) return std::nullopt;
  const std::string extension = fmt::format("cl_khr_{}", kind.name);
  if (!has_extension(extensions_of(device), extension)) return "the device lacks " + extension;
  if ((device_info<cl_device_fp_config>(device.handle, kind.configuration) & CL_FP_ROUND_TO_NEAREST) != 0)
    return std::nullopt;
  return fmt::format("the device's {} does not round to nearest, so its results cannot be checked",
                     kind.name);
}

std::unique_ptr<MicroCase> prepare(const Kind& kind, const CaseRequest& request) {
  const auto session = shared_session(request.device);
  ShapeSpace space =
      session->is_cpu() ? ShapeSpace{{16, 8, 64}, {4, 6, 8, 12}} : ShapeSpace{{4, 4, 256}, {2, 4, 8}};
  if (kind.limit != nullptr) space.limit = limits_of(request.gpu, session->units()).*kind.limit;
  return best_shape(request, space,
                    [&](KernelShape shape) { return std::make_unique<Arithmetic>(session, kind, shape); });
}

std::vector<CaseEntry> describe() {
  const Unit flops{
      {"gflops", "GFLOP/s", Better::higher, "Floating-point operations, two to a fused multiply-add"},
      1e9,
      1e6};
  return map_to_vector(kinds, [&](const Kind& kind) {
    return CaseEntry{.name = kind.name,
                     .help = kind.help,
                     .unit = kind.name[0] == 'f' ? flops : operations_a_second(),
                     .axes = shape_axes(),
                     .prepare = [&](const CaseRequest& request) { return prepare(kind, request); },
                     .metrics = width_metrics(),
                     .lacking = [&](const FoundDevice& device) { return lacking(kind, device); }};
  });
}

const RegisterCases registration(describe);

}  // namespace
}  // namespace clrig::micro::arithmetic_cases
