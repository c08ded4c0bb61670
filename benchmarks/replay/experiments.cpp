#include "benchmarks/replay/experiments.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "harness/util/words.hpp"
#include "kernels/replay_local.hpp"
#include "kernels/replay_order.hpp"
#include "kernels/replay_rounding.hpp"

namespace clrig::replay {
namespace {

constexpr std::string_view rounded_functions =
    "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt cos cosh cospi erfc erf exp "
    "exp2 "
    "exp10 expm1 hypot lgamma log log2 log10 log1p pow pown powr rootn rsqrt sin sincos sinh sinpi sqrt tan "
    "tanh "
    "tanpi tgamma mad dot cross length distance normalize mix smoothstep degrees radians";
constexpr std::string_view imprecise_functions =
    "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan";

// OpenCL's limit for half_ functions, and about its limit for relaxed math.
constexpr int imprecise_ulps = 8192;
// GPUs filter with weights of eight bits.
constexpr int filtering_ulps = 32768;

// A macro in place of a built-in function, for which `@` stands in the body. pocl defines each name as a
// macro for its own function, which is then the one to replace.
std::string replacement_of(const std::string& function, const char* parameters, const std::string& body) {
  const auto macro = [&](const std::string& name) {
    return fmt::format("#define {}{} {}\n", name, parameters, join(split(body, '@'), name));
  };
  return fmt::format("#ifdef {}\n{}#else\n{}#endif\n", function, macro("_cl_" + function), macro(function));
}

void put_bits(std::string& bytes, std::size_t at, std::size_t width, std::uint64_t bits) {
  std::memcpy(&bytes[at], &bits, width);
}

// A single such word could be an ordinary number, unless it is the whole memory.
std::vector<bool> unwritten_words(std::string_view bytes) {
  const auto has_word_at = [&](std::size_t word) {
    return word < bytes.size() / 4 && std::memcmp(&bytes[4 * word], &trace::unwritten_word, 4) == 0;
  };
  std::vector<bool> unwritten(bytes.size() / 4);
  for (std::size_t word = 0; word < unwritten.size(); ++word)
    unwritten[word] =
        has_word_at(word) && (has_word_at(word - 1) || has_word_at(word + 1) || unwritten.size() == 1);
  return unwritten;
}

}  // namespace

ProgramEdit other_rounding(const std::string& source, bool is_relaxed, bool coarse) {
  std::string text(kernels::replay_rounding);
  const auto wrap = [&](const std::string& function, int ulps) {
    if (!contains(source, function)) return;
    text += replacement_of(function, "(...)", fmt::format("CLRIG_MOVED(@(__VA_ARGS__), {})", ulps));
  };
  for (const std::string& name : split(rounded_functions, ' '))
    wrap(name, coarse && is_relaxed ? imprecise_ulps : 4);
  Words imprecise{"fast_length", "fast_distance", "fast_normalize"};
  for (const std::string& name : split(imprecise_functions, ' '))
    append_all(imprecise, Words{"native_" + name, "half_" + name});
  for (const std::string& name : imprecise) wrap(name, coarse ? imprecise_ulps : 4);
  wrap("read_imagef", coarse && contains(source, "FILTER_LINEAR") ? filtering_ulps : 2);
  return {.prologue = text + "#line 1\n"};
}

ProgramEdit assuming_finite() {
  return {.prologue = replacement_of("isnan", "(x)", "(@(x) & 0)") +
                      replacement_of("isinf", "(x)", "(@(x) & 0)") +
                      replacement_of("isfinite", "(x)", "(@(x) | !@(x))") + "#line 1\n"};
}

ProgramEdit operands_of_24_bits() {
  // Zero for operands that fit. An operand with a side effect would be evaluated too often, which only makes
  // a difference undecided.
  const std::string spoilt = "(((a) ^ ((a) << 8 >> 8)) | ((b) ^ ((b) << 8 >> 8)))";
  return {.prologue = replacement_of("mul24", "(a, b)", "(@(a, b) + " + spoilt + ')') +
                      replacement_of("mad24", "(a, b, c)", "(@(a, b, c) + " + spoilt + ')') + "#line 1\n"};
}

ProgramEdit reversed_order(bool across_groups) {
  return {.prologue = fmt::format("#define CLRIG_ACROSS_GROUPS {:d}\n{}#line 1\n", across_groups,
                                  kernels::replay_order)};
}

void perturb(std::string& bytes, const trace::ElementLayout& layout, int ulps, std::minstd_rand& random) {
  const trace::Values values(bytes, layout);
  std::uniform_int_distribution<std::int64_t> step(-ulps, ulps);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values.lane(i).is_floating()) continue;
    const double value = values.value(i);
    // A denormal may be an integer that the kernel reinterprets.
    if (!std::isfinite(value) || value == std::round(value) || std::abs(value) < 1e-30 ||
        std::abs(value) < 4 * ulps * values.ulp(i))
      continue;
    put_bits(bytes, values.byte_offset(i), values.lane(i).width,
             values.bits(i) + static_cast<std::uint64_t>(step(random)));
  }
}

bool has_unwritten(std::string_view bytes) {
  return contains(unwritten_words(bytes), true);
}

void refill_unwritten(std::string& bytes, const trace::ElementLayout& layout) {
  const std::vector<bool> unwritten = unwritten_words(bytes);
  for (std::size_t word = 0; word < unwritten.size(); ++word) {
    if (unwritten[word]) put_bits(bytes, 4 * word, 4, 0);
  }
  const trace::Values values(bytes, layout);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t at = values.byte_offset(i);
    const std::size_t width = values.lane(i).width;
    if (!values.lane(i).is_floating() || width < 4 || !unwritten[at / 4]) continue;
    put_bits(bytes, at, width,
             width == 4 ? std::bit_cast<std::uint32_t>(1.5F) : std::bit_cast<std::uint64_t>(1.5));
  }
}

void fill_local_memory(const Replayer& replayer, std::uint32_t word) {
  cl_device_id device = replayer.device().handle;
  const std::size_t words =
      std::min<std::size_t>(device_info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE), 1U << 18U) / 4 * 7 / 8;
  const Session& session = replayer.session();
  const Kernel kernel = session.build({kernels::replay_local}, "fill_local");
  kernel.set_local(0, 4 * words);
  kernel.set(1, static_cast<cl_uint>(words));
  kernel.set(2, word);
  // Enough groups for each compute unit to get some.
  session.run(kernel, std::size_t{32} * device_info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
}

}  // namespace clrig::replay
