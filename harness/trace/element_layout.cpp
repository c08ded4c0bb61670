#include "harness/trace/element_layout.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "harness/util/words.hpp"

namespace clrig::trace {
namespace {

struct NamedScalar {
  std::string_view name;
  std::size_t width;
  ScalarKind kind;
};

using enum ScalarKind;

constexpr std::array<NamedScalar, 11> builtin_scalars{{{"char", 1, signed_integer},
                                                       {"uchar", 1, unsigned_integer},
                                                       {"short", 2, signed_integer},
                                                       {"ushort", 2, unsigned_integer},
                                                       {"int", 4, signed_integer},
                                                       {"uint", 4, unsigned_integer},
                                                       {"long", 8, signed_integer},
                                                       {"ulong", 8, unsigned_integer},
                                                       {"half", 2, floating},
                                                       {"float", 4, floating},
                                                       {"double", 8, floating}}};

// From CL_SNORM_INT8 on. The three packed types have no width, since their channels are not whole bytes.
constexpr std::uint32_t first_channel_type = 0x10d0;
constexpr std::array<Lane, 15> channel_types{{{0, 1, signed_integer, true},
                                              {0, 2, signed_integer, true},
                                              {0, 1, unsigned_integer, true},
                                              {0, 2, unsigned_integer, true},
                                              {0, 0},
                                              {0, 0},
                                              {0, 0},
                                              {0, 1, signed_integer},
                                              {0, 2, signed_integer},
                                              {0, 4, signed_integer},
                                              {0, 1, unsigned_integer},
                                              {0, 2, unsigned_integer},
                                              {0, 4, unsigned_integer},
                                              {0, 2, floating},
                                              {0, 4, floating}}};

// From CL_R on. Zero for the orders whose size depends on the driver or on a packed type.
constexpr std::uint32_t first_channel_order = 0x10b0;
constexpr std::array<std::size_t, 20> channel_counts{1, 1, 2, 2, 0, 4, 4, 4, 1, 1,
                                                     0, 0, 0, 1, 0, 0, 0, 4, 4, 4};

// From CL_MEM_OBJECT_IMAGE2D on.
constexpr std::uint32_t first_image_type = 0x10f1;
constexpr std::array<std::size_t, 6> image_dimensions{2, 3, 3, 1, 2, 1};

// A vector of three takes the space of four.
ElementLayout vector_of(Lane scalar, std::size_t count) {
  ElementLayout layout{std::bit_ceil(count) * scalar.width, {}};
  for (std::size_t i = 0; i < count; ++i)
    layout.lanes.push_back({i * scalar.width, scalar.width, scalar.kind, scalar.is_normalized});
  return layout;
}

double half_value(std::uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 31U);
  const auto fraction = static_cast<double>(bits & 1023U);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

std::int64_t sign_extended(std::uint64_t bits, std::size_t width) {
  const std::size_t unused = 64 - (8 * width);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

// The share of the values that are not zero whose exponents are those of ordinary numbers.
double share_of_ordinary(std::string_view bytes, std::size_t width) {
  const ElementLayout layout = vector_of({0, width, floating}, 1);
  const Values values(bytes, layout);
  double count = 0;
  double ordinary = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values.bits(i) == 0 || values.is_unwritten(i)) continue;
    ++count;
    if (const double size = std::abs(values.value(i)); size > 1e-12 && size < 1e9) ++ordinary;
  }
  return count < 16 ? 0 : ordinary / count;
}

}  // namespace

std::optional<ElementLayout> layout_of_builtin(std::string_view type) {
  const std::size_t digits = std::min(type.find_first_of("0123456789"), type.size());
  const std::size_t count =
      digits == type.size() ? 1 : parse_number<std::size_t>(type.substr(digits)).value_or(0);
  const auto scalar = std::ranges::find(builtin_scalars, type.substr(0, digits), &NamedScalar::name);
  if (scalar == builtin_scalars.end() || (count != 3 && (!std::has_single_bit(count) || count > 16)))
    return std::nullopt;
  return vector_of({0, scalar->width, scalar->kind}, count);
}

std::optional<ElementLayout> layout_of_image(const ImageShape& image) {
  const std::size_t type = image.channel_type - first_channel_type;
  const std::size_t order = image.channel_order - first_channel_order;
  if (type >= channel_types.size() || order >= channel_counts.size() || channel_types.at(type).width == 0 ||
      channel_counts.at(order) == 0)
    return std::nullopt;
  return vector_of(channel_types.at(type), channel_counts.at(order));
}

std::optional<ElementLayout> declared_layout(const TracedLaunch& launch, std::size_t memory) {
  const auto& image = launch.memories[memory].image;
  return image ? layout_of_image(*image)
               : layout_of_builtin(launch.arguments[launch.argument_of(memory)].type);
}

bool is_whole_image(const ImageShape& image) {
  const std::size_t type = image.type - first_image_type;
  return type < image_dimensions.size() &&
         std::all_of(
             image.region.begin() + static_cast<std::ptrdiff_t>(image_dimensions.at(type)),
             image.region.end(), [](std::size_t size) { return size == 1; });
}

ElementLayout layout_of_samples(std::string_view ones, std::string_view minus_ones) {
  ElementLayout layout{ones.size(), {}};
  const auto is_floating_at = [&](std::size_t at, std::size_t width) {
    const ElementLayout one = vector_of({0, width, floating}, 1);
    return at + width <= ones.size() && Values(ones.substr(at, width), one).value(0) == 1 &&
           Values(minus_ones.substr(at, width), one).value(0) == -1;
  };
  for (std::size_t at = 0; at < ones.size();) {
    Lane lane{at, 0, floating};
    for (const std::size_t width : {2U, 4U, 8U}) {
      if (is_floating_at(at, width)) lane.width = width;
    }
    if (ones[at] == 1) {
      lane = {at, 1, signed_integer};
      while (lane.width < 8 && at + lane.width < ones.size() && ones[at + lane.width] == 0 &&
             minus_ones[at + lane.width] == '\xff')
        ++lane.width;
    }
    if (lane.width > 0) layout.lanes.push_back(lane);
    at += std::max<std::size_t>(lane.width, 1);
  }
  return layout;
}

std::optional<ElementLayout> guess_floating_layout(std::string_view bytes) {
  // Floats first: a pair of them looks like a double too, but a double's low word rarely looks like a float.
  for (const std::size_t width : {4U, 8U}) {
    if (bytes.size() % width == 0 && share_of_ordinary(bytes, width) >= 0.95)
      return vector_of({0, width, floating}, 1);
  }
  return std::nullopt;
}

Values::Values(std::string_view bytes, const ElementLayout& layout)
    : bytes_(bytes), layout_(&layout), lane_count_(layout.lanes.size()) {
  const std::size_t rest = bytes.size() % layout.size;
  const auto fits = [&](const Lane& one) { return one.offset + one.width <= rest; };
  size_ = (bytes.size() / layout.size * lane_count_) +
          static_cast<std::size_t>(std::ranges::count_if(layout.lanes, fits));
}

std::uint64_t Values::bits(std::size_t index) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes_[byte_offset(index)], lane(index).width);
  return bits;
}

double Values::value(std::size_t index) const {
  const auto& [offset, width, kind, is_normalized] = lane(index);
  const std::uint64_t raw = bits(index);
  if (kind == signed_integer) return static_cast<double>(sign_extended(raw, width));
  if (kind != floating) return static_cast<double>(raw);
  if (width == 2) return half_value(raw);
  return width == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(raw)) : std::bit_cast<double>(raw);
}

bool Values::is_unwritten(std::size_t index) const {
  constexpr std::array<std::uint32_t, 3> filling{unwritten_word, unwritten_word, unwritten_word};
  const std::size_t at = byte_offset(index);
  return std::memcmp(&bytes_[at], reinterpret_cast<const char*>(filling.data()) + (at % 4),
                     lane(index).width) == 0;
}

bool Values::are_all_finite() const {
  for (std::size_t i = 0; i < size_; ++i) {
    if (!std::isfinite(value(i))) return false;
  }
  return true;
}

std::string Values::text(std::size_t index) const {
  const auto& [offset, width, kind, is_normalized] = lane(index);
  if (kind == signed_integer) return std::to_string(sign_extended(bits(index), width));
  if (kind != floating) return std::to_string(bits(index));
  std::array<char, 32> digits{};
  const auto end = width == 8 ? std::to_chars(digits.begin(), digits.end(), value(index))
                              : std::to_chars(digits.begin(), digits.end(), static_cast<float>(value(index)));
  return {digits.begin(), end.ptr};
}

double Values::distance(std::size_t index, const Values& other) const {
  if (bits(index) == other.bits(index)) return 0;
  if (!lane(index).is_floating()) {
    const std::int64_t wrapped = sign_extended(bits(index) - other.bits(index), lane(index).width);
    // An unsigned long may hold a signed sum, but a pixel of 0 is far from one of 255.
    return lane(index).width >= 4 ? std::abs(static_cast<double>(wrapped))
                                  : std::abs(value(index) - other.value(index));
  }
  const double one = value(index);
  const double two = other.value(index);
  if (std::isnan(one) || std::isnan(two)) return std::isnan(one) == std::isnan(two) ? 0 : HUGE_VAL;
  return std::abs(one - two);
}

double Values::ulp(std::size_t index) const {
  const std::size_t width = lane(index).width;
  if (!lane(index).is_floating()) return 1;
  if (!std::isfinite(value(index))) return 0;
  const auto [digits, least_exponent] =
      std::array{std::pair{10, -14}, std::pair{23, -126}, std::pair{52, -1022}}.at(width / 4);
  return std::ldexp(1.0, std::max(std::ilogb(value(index)), least_exponent) - digits);
}

}  // namespace clrig::trace
