#include "kernels/stream.hpp"

#include <vector>

#include "benchmarks/worker/session.hpp"
#include "benchmarks/worker/workload.hpp"
#include "benchmarks/workloads/digest.hpp"

namespace clrig {
namespace {

constexpr std::uint32_t factor = 0x2545f491;
constexpr std::size_t words_per_mib = 262144;
constexpr std::size_t words_per_item = 4;

constexpr std::uint32_t first_sum(std::size_t word) {
  return chain(1, static_cast<std::uint32_t>(word));
}

constexpr std::uint32_t term(std::size_t word) {
  return chain(0x85ebca6b, static_cast<std::uint32_t>(word));
}

class Stream : public Workload {
 public:
  static WorkloadInfo describe() {
    return {.name = "stream",
            .version = 1,
            .help = "A triad over two buffers in device memory: two reads and one write for each element",
            .axes = {integer_axis("buffer_mib", 64, {1, 4096}, "Size of each of the two buffers")},
            .rate = {"bandwidth", "GB/s", Better::higher, "Bytes read and written by the kernel"}};
  }

  Stream(const FoundDevice& device, const Axes& axes)
      : words_(static_cast<std::size_t>(integer_at(axes, "buffer_mib")) * words_per_mib),
        session_(device),
        kernel_(session_.build({kernels::stream}, "triad")),
        sums_(session_.allocate(words_ * sizeof(std::uint32_t))),
        terms_(session_.allocate(words_ * sizeof(std::uint32_t))) {
    in_chunks(first_sum, [&](auto chunk, std::size_t first) { session_.write(sums_, chunk, first); });
    in_chunks(term, [&](auto chunk, std::size_t first) { session_.write(terms_, chunk, first); });
    kernel_.set(0, sums_);
    kernel_.set(1, terms_);
    kernel_.set(2, factor);
  }

  void step() override {
    key_ = chain(key_, 0);
    kernel_.set(3, key_);
    session_.run(kernel_, words_ / words_per_item);
    of_first_sum_ *= factor;
    of_term_ = (of_term_ * factor) + 1;
    of_keys_ = (of_keys_ * factor) + key_;
  }

  void verify() override {
    in_chunks(
        [&](std::size_t word) {
          return (first_sum(word) * of_first_sum_) + (term(word) * of_term_) + of_keys_;
        },
        [&](auto chunk, std::size_t first) { session_.expect(sums_, chunk, first); });
  }

  [[nodiscard]] double work_per_step() const override {
    return 3e-9 * static_cast<double>(words_ * sizeof(std::uint32_t));
  }
  [[nodiscard]] std::size_t buffer_bytes() const override { return session_.allocated_bytes(); }

 private:
  // A mebibyte at a time, so that the host memory measured is the driver's and not a copy of the buffers.
  void in_chunks(auto value_at, auto use) const {
    std::vector<std::uint32_t> chunk(words_per_mib);
    for (std::size_t first = 0; first < words_; first += chunk.size()) {
      for (std::size_t i = 0; i < chunk.size(); ++i) chunk[i] = value_at(first + i);
      use(std::span<const std::uint32_t>(chunk), first);
    }
  }

  std::size_t words_;
  Session session_;
  Kernel kernel_;
  Buffer sums_;
  Buffer terms_;
  std::uint32_t key_ = 1;
  // The steps so far compose to one affine map, so three coefficients predict the whole buffer.
  std::uint32_t of_first_sum_ = 1;
  std::uint32_t of_term_ = 0;
  std::uint32_t of_keys_ = 0;
};

const Registration<Stream> registration;

}  // namespace
}  // namespace clrig
