// Reads a memory object's bytes as the numbers that its type says they are.
#pragma once

#include <string_view>

#include "harness/trace/records.hpp"

namespace clrig::trace {

enum class ScalarKind : std::uint8_t { signed_integer, unsigned_integer, floating };
constexpr auto names_of(ScalarKind /*tag*/) {
  return std::array{"signed", "unsigned", "floating"};
}

// A component of a vector or a pixel, or a member of a struct.
struct Lane {
  std::size_t offset = 0;
  std::size_t width = 1;
  ScalarKind kind = ScalarKind::unsigned_integer;
  // For an image's integer channel that kernels read and write as a float.
  bool is_normalized = false;

  [[nodiscard]] bool is_floating() const { return kind == ScalarKind::floating; }
  static void fields(auto& self, auto&& field) {
    field("offset", self.offset);
    field("width", self.width);
    field("kind", self.kind);
    field("normalized", self.is_normalized);
  }
};

// One element of a memory object. Bytes that no lane covers are padding, which a kernel may leave in any
// state.
struct ElementLayout {
  std::size_t size = 1;
  std::vector<Lane> lanes{Lane{}};

  [[nodiscard]] bool has_padding() const {
    std::size_t covered = 0;
    for (const Lane& lane : lanes) covered += lane.width;
    return covered < size;
  }
  static void fields(auto& self, auto&& field) {
    field("size", self.size);
    field("lanes", self.lanes);
  }
};

// For OpenCL C's scalar and vector types.
std::optional<ElementLayout> layout_of_builtin(std::string_view type);
std::optional<ElementLayout> layout_of_image(const ImageShape& image);
// For an image, or a memory object whose first argument has a built-in type.
std::optional<ElementLayout> declared_layout(const TracedLaunch& launch, std::size_t memory);
// Whether the type is one of OpenCL's, and the region has no dimension that the type lacks.
bool is_whole_image(const ImageShape& image);
// A type's layout from two values of it: one with every member set to 1, and one with every member set to -1.
ElementLayout layout_of_samples(std::string_view ones, std::string_view minus_ones);
// For memory that kernels cast, such as a char pointer: floats or doubles, if nearly all of it looks like
// them.
std::optional<ElementLayout> guess_floating_layout(std::string_view bytes);

// The lanes of all of a memory object's elements, numbered from 0. It does not own the bytes.
class Values {
 public:
  Values(std::string_view bytes, const ElementLayout& layout);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Lane& lane(std::size_t index) const { return layout_->lanes[index % lane_count_]; }
  [[nodiscard]] std::size_t byte_offset(std::size_t index) const {
    return (index / lane_count_ * layout_->size) + lane(index).offset;
  }
  [[nodiscard]] std::uint64_t bits(std::size_t index) const;
  [[nodiscard]] double value(std::size_t index) const;
  // Whether it has the bytes with which recording fills new memory.
  [[nodiscard]] bool is_unwritten(std::size_t index) const;
  [[nodiscard]] bool are_all_finite() const;
  // With all its digits.
  [[nodiscard]] std::string text(std::size_t index) const;
  // How far a value is from the one in `other`. Zero for two NaNs, and infinite for one. Integers wrap.
  [[nodiscard]] double distance(std::size_t index, const Values& other) const;
  // The spacing of the lane's type around that value.
  [[nodiscard]] double ulp(std::size_t index) const;

 private:
  std::string_view bytes_;
  const ElementLayout* layout_;
  std::size_t lane_count_;
  std::size_t size_ = 0;
};

}  // namespace clrig::trace
