// CUDA's own copies between host and device, of clrig's default size and timed as it does: by the device's
// events, one at a time, after a first that does not count.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

constexpr std::size_t bytes = std::size_t{128} << 20U;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

double gigabytes_a_second(void* to, const void* from) {
  cudaEvent_t began = nullptr;
  cudaEvent_t ended = nullptr;
  check(cudaEventCreate(&began));
  check(cudaEventCreate(&ended));
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  int copies = 0;
  double total_ms = 0;
  for (; total_ms < 200; ++copies) {
    check(cudaEventRecord(began));
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault));
    check(cudaEventRecord(ended));
    check(cudaEventSynchronize(ended));
    float ms = 0;
    check(cudaEventElapsedTime(&ms, began, ended));
    total_ms += ms;
  }
  return static_cast<double>(bytes) * copies / total_ms / 1e6;
}

}  // namespace

int main() {
  std::vector<char> pageable(bytes, 1);
  void* pinned = nullptr;
  void* device = nullptr;
  check(cudaMallocHost(&pinned, bytes));
  check(cudaMalloc(&device, bytes));
  std::memset(pinned, 1, bytes);
  std::printf(R"({"upload/memory:pinned": %f, )", gigabytes_a_second(device, pinned));
  std::printf(R"("download/memory:pinned": %f, )", gigabytes_a_second(pinned, device));
  std::printf(R"("upload/memory:pageable": %f, )", gigabytes_a_second(device, pageable.data()));
  std::printf(R"("download/memory:pageable": %f})", gigabytes_a_second(pageable.data(), device));
}
