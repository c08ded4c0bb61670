#include "benchmarks/worker/probe.hpp"

#include <stdexcept>

namespace clrig {
namespace {

std::map<std::string, ProbeFunction>& probes() {
  static std::map<std::string, ProbeFunction> all;
  return all;
}

}  // namespace

RegisterProbe::RegisterProbe(const char* name, ProbeFunction function) noexcept {
  probes().emplace(name, function);
}

Metrics run_probe(const ProbeCall& call) {
  const auto found = probes().find(call.order->name);
  if (found == probes().end()) throw std::logic_error("this worker has no probe " + call.order->name);
  return found->second(call);
}

}  // namespace clrig
