// The processor's single-precision peak without OpenCL: fused multiply-adds in its widest registers, on all
// of its threads. peers.py compiles it with -march=native.
#include <sched.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>
#include <utility>
#include <vector>

namespace {

#ifdef __AVX512F__
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Vector = float __attribute__((vector_size(lanes * sizeof(float))));

// More than the pipelines hold, and fewer than there are registers.
constexpr int chains = 12;
constexpr int steps_per_piece = 1 << 18;
constexpr int pieces_per_thread = 256;

template <int... Chain>
float piece(int seed, std::integer_sequence<int, Chain...> /*chains*/) {
  std::array<Vector, chains> x{(Vector{} + (static_cast<float>((seed % 64) + Chain) / 128))...};
  for (int step = 0; step < steps_per_piece; ++step) ((x[Chain] = (x[Chain] * x[Chain]) - 1.9F), ...);
  const Vector sum = (x[Chain] + ...);
  float total = 0;
  for (int lane = 0; lane < lanes; ++lane) total += sum[lane];
  return total;
}

}  // namespace

int main() {
  cpu_set_t allowed;
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  const int threads = CPU_COUNT(&allowed);
  std::atomic<int> next = 0;
  std::atomic<float> kept = 0;
  const auto work = [&] {
    for (int seed = next++; seed < threads * pieces_per_thread; seed = next++)
      kept += piece(seed, std::make_integer_sequence<int, chains>{});
  };

  const auto began = std::chrono::steady_clock::now();
  std::vector<std::jthread> pool(static_cast<std::size_t>(threads));
  for (std::jthread& thread : pool) thread = std::jthread(work);
  pool.clear();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  const double operations = 2.0 * lanes * chains * steps_per_piece * pieces_per_thread * threads;
  std::printf("{\"fp32\": %f, \"sum\": %f}\n", operations / took.count() / 1e9, static_cast<double>(kept));
}
