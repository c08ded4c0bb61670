#include "harness/analysis/history/scale.hpp"

#include <cmath>

namespace clrig::history {

bool Scale::matters(double ratio, double baseline) const {
  const Metric& metric = *measure->declared;
  // No fall is beyond a tolerance of over 100%, so a fall is judged as the rise that would undo it.
  if (metric.tolerance && measure->better == Better::lower && ratio < 1)
    return (1 / ratio) - 1 > metric.margin_at(baseline * ratio, margin);
  return std::abs(ratio - 1) > metric.margin_at(baseline, margin);
}

Verdict Scale::verdict_on(double ratio, double baseline) const {
  if (!matters(ratio, baseline)) return Verdict::same;
  return (ratio > 1) == (measure->better == Better::higher) ? Verdict::better : Verdict::worse;
}

}  // namespace clrig::history
