#include "harness/trace/tolerance.hpp"

#include <cmath>
#include <limits>

#include "harness/util/containers.hpp"

namespace clrig::trace {
namespace {

// What OpenCL allows for division, sqrt and most built-in functions.
constexpr double allowed_ulps = 4;
// One run shows one of many possible roundings, so a value may differ by this many times its movement.
constexpr double safety_factor = 8;
// A movement above this share of the value, and of a typical value, is a flip and not rounding.
constexpr double largest_rounding_share = 1.0 / 256;
// Differences are dense if this share of the values that the launch wrote have them.
constexpr double dense_share = 0.02;
// A driver may round up to this many times as many values differently as one run did.
constexpr std::size_t count_factor = 16;

// Zero if there are no values.
double quantile_of(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

// A long is read as signed, since it may hold a sum in fixed point.
double magnitude_of(const Values& values, std::size_t index) {
  const Lane& lane = values.lane(index);
  if (lane.is_floating() || lane.width < 8) return std::abs(values.value(index));
  return std::abs(static_cast<double>(static_cast<std::int64_t>(values.bits(index))));
}

double allowed_by_type(const Values& values, std::size_t index) {
  const Lane& lane = values.lane(index);
  if (!lane.is_floating()) return lane.is_normalized ? 1 : 0;
  return allowed_ulps * values.ulp(index);
}

// Arithmetic gives a NaN whose fraction is all ones, or has only its top bit. Any other may be packed data.
bool has_payload(const Values& values, std::size_t index) {
  const Lane& lane = values.lane(index);
  if (!lane.is_floating() || !std::isnan(values.value(index))) return false;
  const std::uint64_t mask = (std::uint64_t{1} << std::array{9U, 22U, 51U}.at(lane.width / 4)) - 1;
  return (values.bits(index) & mask) != 0 && (values.bits(index) & mask) != mask;
}

// Quantiles are taken of at most about this many values.
std::size_t sampling_step(const Values& values) {
  return (values.size() / 65536) | 1U;
}

}  // namespace

Differences::Differences(std::string_view before, std::string_view expected, std::string_view found,
                         ElementLayout layout)
    : expected_(expected), found_(found), layout_(std::move(layout)) {
  const Values old(before, layout_);
  const Values right(expected, layout_);
  const Values other(found, layout_);
  const bool is_input = before == expected;
  std::vector<double> magnitudes;
  std::size_t written = 0;
  std::size_t differing = 0;
  for (std::size_t i = 0; i < right.size(); ++i) {
    if (old.bits(i) != right.bits(i) && written++ % sampling_step(right) == 0) {
      if (const double size = magnitude_of(right, i); size > 0 && std::isfinite(size))
        magnitudes.push_back(size);
    }
    const double distance = right.distance(i, other);
    has_other_payload_ = has_other_payload_ || (has_payload(right, i) && right.bits(i) != other.bits(i));
    if (distance == 0) continue;
    ++differing;
    const double allowed = is_input && !right.lane(i).is_floating() ? 0 : allowed_by_type(right, i);
    if (distance > allowed) open_.push_back({i, distance});
  }
  // Not the median, since half of the values may be rounding noise, as the imaginary parts of a real signal
  // are.
  typical_ = quantile_of(std::move(magnitudes), 0.9);
  is_dense_ = static_cast<double>(differing) >= dense_share * static_cast<double>(written);
}

double Differences::movement_of(std::size_t index, const Values& one, const Values& other,
                                Evidence evidence) const {
  const double distance = one.distance(index, other);
  const bool is_floating = one.lane(index).is_floating();
  if (distance == 0 || (is_floating && evidence == Evidence::integer_rounding)) return 0;
  const double size = std::max(magnitude_of(one, index), typical_);
  if (is_floating)
    return std::isfinite(distance) && distance <= largest_rounding_share * size ? distance : -1;
  // The last unit of a pixel is rounding, and that of a flag is not.
  const bool is_small = distance <= std::max(largest_rounding_share * size, size >= 8 ? 1.0 : 0.0);
  return evidence != Evidence::order && is_small ? distance : -1;
}

bool Differences::allow(std::string_view one_run, std::string_view other_run, Evidence evidence) {
  const Values one(one_run, layout_);
  const Values other(other_run, layout_);
  std::size_t moved = 0;
  std::size_t flipped = 0;
  std::vector<std::vector<double>> by_lane(layout_.lanes.size());
  for (std::size_t i = 0; i < one.size(); ++i) {
    const double movement = movement_of(i, one, other, evidence);
    if (movement < 0) ++flipped;
    if (movement > 0 && moved++ % sampling_step(one) == 0) by_lane[i % by_lane.size()].push_back(movement);
  }
  if (evidence != Evidence::order) most_flipped_ = std::max(most_flipped_, flipped);

  // A value may have stayed in place by chance, so each is allowed its lane's median movement too.
  std::vector<double> medians(by_lane.size());
  if (open_.size() <= count_factor * moved)
    medians = map_to_vector(by_lane, [](const auto& lane) { return quantile_of(lane, 0.5); });
  std::erase_if(open_, [&](const Open& value) {
    const bool is_integer = !one.lane(value.index).is_floating();
    if (evidence >= Evidence::coarse_rounding && !is_dense_ && (!is_integer || value.distance > 1))
      return false;
    const double own = movement_of(value.index, one, other, evidence);
    // A coarse change moves every float that it reaches, and says nothing of the others.
    if (evidence == Evidence::coarse_rounding && !is_integer && own == 0) return false;
    const double movement = std::max(own, medians[value.index % medians.size()]);
    const double allowed = is_integer && movement <= 1 ? movement : safety_factor * movement;
    largest_allowed_ = std::max(largest_allowed_, allowed);
    return value.distance <= allowed;
  });
  return flipped > 0;
}

void Differences::ignore_changed(std::string_view one_run, std::string_view other_run) {
  const Values one(one_run, layout_);
  const Values other(other_run, layout_);
  // A value that the kernel should have left alone changes with the fill too, but must not be written.
  std::erase_if(open_, [&](const Open& value) {
    return one.bits(value.index) != other.bits(value.index) && !one.is_unwritten(value.index);
  });
}

bool Differences::are_as_many_as_flipped() const {
  return open_.size() <= count_factor * most_flipped_;
}

void Differences::ignore_flipped(std::string_view one_run, std::string_view other_run) {
  const Values one(one_run, layout_);
  const Values other(other_run, layout_);
  std::erase_if(open_,
                [&](const Open& value) { return one.distance(value.index, other) >= value.distance / 2; });
}

void Differences::ignore_unwritten(std::string_view run) {
  const Values values(run, layout_);
  std::erase_if(open_, [&](const Open& value) { return values.is_unwritten(value.index); });
}

void Differences::ignore_flushed() {
  const Values right(expected_, layout_);
  const Values other(found_, layout_);
  std::erase_if(open_, [&](const Open& value) {
    const Lane& lane = right.lane(value.index);
    const double least =
        lane.width == 8 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
    const bool is_zero = right.value(value.index) == 0 || other.value(value.index) == 0;
    return lane.is_floating() && is_zero && value.distance < (lane.width == 2 ? std::ldexp(1, -14) : least);
  });
}

bool Differences::has_integers() const {
  return !std::ranges::all_of(layout_.lanes, &Lane::is_floating);
}

Mismatch Differences::mismatch(std::size_t memory, std::size_t row_length) const {
  constexpr std::size_t most_listed = 16;
  constexpr std::size_t most_columns = 64;
  constexpr std::size_t most_rows = 32;
  const Values right(expected_, layout_);
  const Values other(found_, layout_);
  const std::size_t lanes = layout_.lanes.size();
  Mismatch result{
      .memory = memory, .layout = layout_, .wrong_count = open_.size(), .value_count = right.size()};

  // An image keeps its shape. A buffer is cut into rows of equal length.
  const std::size_t elements = (right.size() + lanes - 1) / lanes;
  const std::size_t per_cell = (elements + (most_columns * most_rows) - 1) / (most_columns * most_rows);
  const std::size_t width = row_length > 0 ? row_length : std::min(elements, most_columns * per_cell);
  const std::size_t height = (elements + width - 1) / width;
  const std::size_t rows = std::min(height, most_rows);
  result.columns = std::min(width, most_columns);
  const auto cell_of = [&](std::size_t element) {
    return (element / width * rows / height * result.columns) + (element % width * result.columns / width);
  };
  std::vector<double> totals(rows * result.columns);
  for (std::size_t element = 0; element < elements; ++element)
    totals[cell_of(element)] += static_cast<double>(lanes);
  while (totals.back() == 0) totals.pop_back();
  result.shares.resize(totals.size());

  double largest = 0;
  for (const auto& [index, distance] : open_) {
    largest = std::max(largest, distance);
    result.shares[cell_of(index / lanes)] += 1 / totals[cell_of(index / lanes)];
    if (result.first.size() < most_listed)
      result.first.push_back({index / lanes, index % lanes, right.text(index), other.text(index)});
  }
  double allowed = largest_allowed_;
  for (std::size_t i = 0; i < right.size(); ++i) allowed = std::max(allowed, allowed_by_type(right, i));
  result.tolerance = std::min(allowed, largest / 2);
  return result;
}

std::string mismatch_text(const TracedLaunch& launch, const Mismatch& mismatch) {
  const WrongValue& first = mismatch.first.at(0);
  const std::string component =
      mismatch.layout.lanes.size() > 1 ? "component " + std::to_string(first.lane) + " of " : "";
  return std::to_string(mismatch.wrong_count) + " of " + std::to_string(mismatch.value_count) +
         " values of " + argument_title(launch, launch.argument_of(mismatch.memory)) +
         (mismatch.wrong_count == 1 ? " is" : " are") + " wrong; " + component + "element " +
         std::to_string(first.element) + " is " + first.found + ", not " + first.expected;
}

bool exceeds_tolerance(std::string_view expected, std::string_view found, const Mismatch& mismatch) {
  const Values right(expected, mismatch.layout);
  const Values other(found, mismatch.layout);
  for (std::size_t i = 0; i < right.size(); ++i) {
    if (right.distance(i, other) > mismatch.tolerance) return true;
  }
  return false;
}

}  // namespace clrig::trace
