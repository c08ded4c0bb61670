#include "harness/scenarios/catalogue.hpp"

#include <gtest/gtest.h>

#include <map>

namespace clrig::catalogue_test {
namespace {

// A run stores one declaration for each name, so a second meaning would be printed and judged as the first.
TEST(Catalogue, AMetricHasOneUnitAndDirectionWhereverItIsDeclared) {
  const Catalogue catalogue = Catalogue::load();
  std::map<std::string, std::vector<Metric>> declared;
  for (const Scenario& scenario : catalogue.scenarios())
    declared["scenario " + scenario.name] = scenario.metrics;
  for (const WorkloadInfo& one : catalogue.workloads()) declared["workload " + one.name] = metrics_of(one);
  for (const WorkloadInfo& one : catalogue.benchmarks()) declared["benchmark " + one.name] = metrics_of(one);
  ASSERT_GT(catalogue.scenarios().size(), 1U);
  ASSERT_GT(catalogue.benchmarks().size(), 1U);

  std::map<std::string, std::pair<std::string, Metric>> first;
  for (const auto& [owner, metrics] : declared) {
    for (const Metric& metric : metrics) {
      const auto& [earlier_owner, earlier] = first.try_emplace(metric.name, owner, metric).first->second;
      SCOPED_TRACE(testing::Message() << metric.name << " in " << earlier_owner << " and in " << owner);
      EXPECT_EQ(metric.unit, earlier.unit);
      EXPECT_EQ(name_of(metric.better), name_of(earlier.better));
    }
  }
}

}  // namespace
}  // namespace clrig::catalogue_test
