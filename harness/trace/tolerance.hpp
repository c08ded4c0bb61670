// Decides which differences between two results of a launch are rounding. A fixed number of ulps cannot: a
// sum that cancels magnifies its terms' rounding without limit. So the launch is run again with its rounding
// changed, and each value is allowed to differ by as much as such runs move it.
#pragma once

#include "harness/trace/element_layout.hpp"

namespace clrig::trace {

struct WrongValue {
  std::size_t element = 0;
  std::size_t lane = 0;
  std::string expected;
  std::string found;

  static void fields(auto& self, auto&& field) {
    field("element", self.element);
    field("lane", self.lane);
    field("expected", self.expected);
    field("found", self.found);
  }
};

// How one memory object is wrong.
struct Mismatch {
  std::size_t memory = 0;
  ElementLayout layout;
  // A difference above this is the fault. It is under the largest one that was seen.
  double tolerance = 0;
  std::size_t wrong_count = 0;
  std::size_t value_count = 0;
  std::vector<WrongValue> first;
  // The share of wrong values in each cell of a grid that covers the memory row by row.
  std::size_t columns = 0;
  std::vector<double> shares;

  static void fields(auto& self, auto&& field) {
    field("memory", self.memory);
    field("layout", self.layout);
    field("tolerance", self.tolerance);
    field("wrong_count", self.wrong_count);
    field("value_count", self.value_count);
    field("first", self.first);
    field("columns", self.columns);
    field("shares", self.shares);
  }
};

// "3 of 40 values of argument 0 (out) are wrong; element 2 is 1.5, not 4".
std::string mismatch_text(const TracedLaunch& launch, const Mismatch& mismatch);

// How two runs of a launch differed in what they did, and so what their difference may excuse.
enum class Evidence : std::uint8_t {
  // The same operations in another order, as with atomics. That rounds floats and never integers.
  order,
  // Operations rounded differently, by no more than any driver may.
  rounding,
  // Changes that overstate rounding, such as to the inputs. They excuse only differences that look like
  // rounding: those in many values at once, and an integer's last unit.
  coarse_rounding,
  // The same for integers alone.
  integer_rounding,
};

// The values in which one memory object differs from its expected result, and that nothing has excused yet.
class Differences {
 public:
  // Excuses at once what the type allows: a few ulps, NaN payloads, the sign of zero and padding.
  // The three must outlive this object.
  Differences(std::string_view before, std::string_view expected, std::string_view found,
              ElementLayout layout);

  [[nodiscard]] bool empty() const { return open_.empty(); }
  // Excuses the values that small movements between two runs account for. Returns whether any value moved by
  // more than rounding could move it.
  bool allow(std::string_view one_run, std::string_view other_run, Evidence evidence);
  // Excuses the values that differ at all between two runs.
  void ignore_changed(std::string_view one_run, std::string_view other_run);
  // Whether rounding has been seen to flip about as many values as differ, as it does at a threshold.
  [[nodiscard]] bool are_as_many_as_flipped() const;
  // Excuses the values that move between those runs by at least half of their difference.
  void ignore_flipped(std::string_view one_run, std::string_view other_run);
  // Excuses the values that are never-written memory in that run.
  void ignore_unwritten(std::string_view run);
  // Excuses denormals that are zero on the other side.
  void ignore_flushed();
  [[nodiscard]] bool has_integers() const;
  // Whether a NaN that may be packed data has become another.
  [[nodiscard]] bool has_other_payload() const { return has_other_payload_; }

  // `row_length` is in elements, and zero unless the memory is an image.
  [[nodiscard]] Mismatch mismatch(std::size_t memory, std::size_t row_length) const;

 private:
  struct Open {
    std::size_t index;
    double distance;
  };

  // Zero if the value did not move, and negative if it flipped.
  [[nodiscard]] double movement_of(std::size_t index, const Values& one, const Values& other,
                                   Evidence evidence) const;

  std::string_view expected_;
  std::string_view found_;
  ElementLayout layout_;
  std::vector<Open> open_;
  // The magnitude of the larger values that the launch wrote.
  double typical_ = 0;
  bool is_dense_ = false;
  bool has_other_payload_ = false;
  double largest_allowed_ = 0;
  std::size_t most_flipped_ = 0;
};

// Whether any value differs by more than the mismatch's tolerance. A reproducer makes the same test.
bool exceeds_tolerance(std::string_view expected, std::string_view found, const Mismatch& mismatch);

}  // namespace clrig::trace
