// Usage: clrig-compute-mode DEVICE MODE. The only code in clrig that changes a device's setting.
#include <cstdio>
#include <exception>

#include "benchmarks/telemetry/nvml.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("This program is started by clrig.\n", stderr);
    return 2;
  }
  clrig::set_compute_mode(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
