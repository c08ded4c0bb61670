// What a run records of the host that it was made on.
#pragma once

#include <string>

#include "harness/util/aliases.hpp"

namespace clrig {

struct Host {
  std::string name;
  std::string os;
  std::string kernel;
  std::string cpu;
  // The number of cores that this process may run on.
  int cores = 0;
  double memory_mib = 0;
  // Only the variables that affect OpenCL drivers, and without secrets, since runs get shared.
  Environment env;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("os", self.os);
    field("kernel", self.kernel);
    field("cpu", self.cpu);
    field("cores", self.cores);
    field("memory_mib", self.memory_mib);
    field("env", self.env);
  }
};

}  // namespace clrig
