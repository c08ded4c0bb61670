#include "harness/analysis/compare/clearance.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/compare/run_noise.hpp"

namespace clrig {
namespace {

constexpr double far_factor = 1.25;
constexpr double ruled_out_factor = 1.6;

}  // namespace

Clearance::Clearance(const Metric& metric, double margin)
    : higher_(metric.better == Better::higher),
      margin_(loss(higher_ ? std::max(1 - margin, 0.0) : 1 + margin)),
      far_(std::max(margin_, tail_factor(metric) * std::log(far_factor))),
      ruled_out_(far_ + (tail_factor(metric) * std::log(ruled_out_factor / far_factor))) {}

double Clearance::loss(double ratio) const {
  return higher_ ? -std::log(ratio) : std::log(ratio);
}

}  // namespace clrig
