#include "harness/cli/size_options.hpp"

#include <algorithm>

#include "harness/util/text.hpp"

namespace clrig {
namespace {

double checked_number(const Axis& axis, const std::string& text) {
  if (const auto value = plain_value(axis, text)) return number_at({{axis.name, *value}}, axis.name);
  throw UsageError(R"({} takes {}, not "{}")", axis.name, accepted_by(axis), text);
}

sizing::Price price_in(const std::string& text) {
  const auto equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0)
    throw UsageError(R"(--price takes DEVICE=AMOUNT, such as H100=3.5, cpu=0.8 or kWh=0.15, not "{}")", text);
  return {text.substr(0, equals),
          checked_number(number_axis("--price", 0, {0, 1e12}, ""), text.substr(equals + 1))};
}

sizing::Condition condition_in(const std::string& text) {
  const auto equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    throw UsageError(R"(--where takes NAME=VALUE or NAME!=VALUE, not "{}")", text);
  const bool equal = text[equals - 1] != '!';
  return {text.substr(0, equal ? equals : equals - 1), text.substr(equals + 1), equal};
}

}  // namespace

void add_size_options(const Parser& parser, SizeOptions& options) {
  parser.option("--p99-ms", "MS", options.p99_ms,
                "The limit on the 99th percentile of latency, queueing included");
  parser.option("--headroom", "PERCENT", options.headroom,
                "The share of each device's capacity to leave unused (default 20)");
  parser.option("--spares", "N", options.spares, "Spare devices to add (default 0)");
  parser.option(
      "--price", "DEVICE=AMOUNT", options.prices,
      "The hourly price of cpu, gpu or a device model, or as kWh=AMOUNT that of energy; may be repeated");
  parser.option("--where", "NAME=VALUE", options.where,
                "Use only this driver, host or value of an axis; also !=");
}

sizing::SizingRequest sizing_request_of(const std::string& demand, const SizeOptions& options) {
  sizing::SizingRequest request{.demand =
                                    checked_number(number_axis("--demand", 0, {1e-9, 1e15}, ""), demand)};
  if (options.p99_ms)
    request.p99_ms = checked_number(number_axis("--p99-ms", 0, {1e-9, 1e12}, ""), *options.p99_ms);
  if (Flag text = options.headroom) {
    const bool marked = text->ends_with('%');
    if (marked) text->pop_back();
    request.headroom_percent = checked_number(number_axis("--headroom", 0, {0, 99}, ""), *text);
    // A value under 1 was probably meant as a fraction, and would leave almost no headroom.
    if (!marked && request.headroom_percent > 0 && request.headroom_percent < 1) {
      throw UsageError("--headroom is in percent: write {:g}, or {}% if so little is meant",
                       100 * request.headroom_percent, *text);
    }
  }
  if (options.spares)
    request.spares =
        static_cast<int>(checked_number(integer_axis("--spares", 0, {0, 1e6}, ""), *options.spares));
  for (const auto& text : options.prices) {
    if (const sizing::Price price = price_in(text); folded(price.device) != "kwh") {
      request.prices.push_back(price);
    } else if (std::exchange(request.price_per_kwh, price.per_hour)) {
      throw UsageError("--price: kWh is given twice");
    }
  }
  std::ranges::transform(options.where, std::back_inserter(request.where), condition_in);
  return request;
}

}  // namespace clrig
