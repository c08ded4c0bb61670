#include "benchmarks/workloads/resize/launcher.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "benchmarks/workloads/resize/lanczos.hpp"
#include "kernels/resize.hpp"
#include "kernels/resize_fused.hpp"
#include "kernels/resize_separate.hpp"

namespace clrig::resize {
namespace {

// Rows that a fused work-item makes at once. More share a conversion, but multiply by more zeros.
constexpr std::size_t fused_band = 2;
constexpr std::size_t separate_group = 64;

using Size = std::array<std::size_t, 2>;

KernelLaunch run(cl_command_queue queue, const Kernel& kernel, Size items, std::size_t group,
                 const auto&... arguments) {
  cl_uint index = 0;
  (kernel.set(index++, arguments), ...);
  items[0] = round_up(items[0], group);
  const Size groups{group, 1};
  return enqueue(CL(clEnqueueNDRangeKernel), queue, kernel.get(), 2U, nullptr, items.data(), groups.data());
}

template <class T>
Buffer upload(Session& session, const std::vector<T>& data) {
  Buffer buffer = session.allocate(data.size() * sizeof(T));
  session.write(buffer, std::span(data));
  return buffer;
}

}  // namespace

Launcher::Launcher(Session& session, const std::vector<Source>& sources, std::size_t side, Passes passes)
    : side_(side), passes_(passes) {
  const bool fused = passes == Passes::fused;
  for (const Source& source : sources) {
    const auto [width, height, channels] = source.shape;
    if (!down_.contains(height))
      down_.emplace(height, upload_table(session, height, fused ? fused_band : 1, 1));
    if (!across_.contains(width)) across_.emplace(width, upload_table(session, width, 1, fused ? block : 1));
    programs_.try_emplace(channels);
  }
  for (auto& [channels, program] : programs_) program = build(session, channels);
}

Launcher::Program Launcher::build(const Session& session, std::size_t channels) const {
  const std::string defines = fmt::format("#define CHANNELS {}\n", channels);
  Program program;
  auto& [kernels, group] = program;
  if (passes_ == Passes::fused) {
    // Blocks to keep: the widest span and the rest of its last pair. Never fewer than most images need, so
    // that they share a cached program.
    std::size_t kept = 8;
    for (const auto& [width, table] : across_)
      kept = std::max(kept, std::bit_ceil((table.stride / block) + 1));
    const std::string more = fmt::format("#define BAND {}\n#define KEPT {}\n", fused_band, kept);
    kernels.push_back(session.build({defines, more, kernels::resize, kernels::resize_fused}, "resize_fused"));
  } else {
    kernels.push_back(session.build({defines, kernels::resize, kernels::resize_separate}, "resize_down"));
    kernels.push_back(kernels.front().sibling("resize_across"));
    group =
        std::min({separate_group, session.max_work_group(kernels[0]), session.max_work_group(kernels[1])});
  }
  return program;
}

// Each `band` rows or columns of the result share a span, whose ends are multiples of `alignment`. Their
// weights take turns, with zeros where one does not reach.
Launcher::WeightTable Launcher::upload_table(Session& session, std::size_t from, std::size_t band,
                                             std::size_t alignment) const {
  const auto all = lanczos_taps(from, side_);
  std::vector<std::array<cl_uint, 2>> spans;
  std::size_t stride = 0;
  for (std::size_t i = 0; i < side_; i += band) {
    const std::size_t first = all[i].first / alignment * alignment;
    const std::size_t count = round_up(all[std::min(i + band, side_) - 1].end(), alignment) - first;
    spans.push_back({static_cast<cl_uint>(first), static_cast<cl_uint>(count)});
    stride = std::max(stride, count * band);
  }
  std::vector<cl_float> weights(spans.size() * stride);
  for (std::size_t i = 0; i < side_; ++i) {
    std::size_t place = (i / band * stride) + ((all[i].first - spans[i / band][0]) * band) + (i % band);
    for (const double weight : all[i].weights) {
      weights[place] = static_cast<cl_float>(weight);
      place += band;
    }
  }
  return {upload(session, spans), upload(session, weights), static_cast<cl_uint>(stride)};
}

std::size_t Launcher::source_bytes(const Shape& shape) {
  return (shape.height * pitch_of(shape)) + sizeof(Stamp);
}

std::size_t Launcher::between_bytes(const Shape& shape) const {
  return passes_ == Passes::fused ? 0 : (side_ * pitch_of(shape) * sizeof(cl_float)) + sizeof(Stamp);
}

std::size_t Launcher::result_bytes(const Shape& shape) const {
  return round_up(side_ * side_ * shape.channels, sizeof(Stamp)) + sizeof(Stamp);
}

void Launcher::launch(cl_command_queue queue, const Shape& shape, const Workspace& space,
                      std::vector<KernelLaunch>& commands) const {
  const auto& [kernels, group] = programs_.at(shape.channels);
  const WeightTable& down = down_.at(shape.height);
  const WeightTable& across = across_.at(shape.width);
  const auto pitch = static_cast<cl_uint>(pitch_of(shape) / sizeof(cl_uchar16));
  const auto height = static_cast<cl_uint>(shape.height);
  const auto side = static_cast<cl_uint>(side_);

  if (passes_ == Passes::separate) {
    commands.push_back(run(queue, kernels[0], {pitch, side}, group, space.source, space.between, pitch,
                           height, side, down.spans, down.weights, down.stride));
    commands.push_back(run(queue, kernels[1], {side, side}, group, space.between, space.result, pitch, side,
                           across.spans, across.weights, across.stride));
    return;
  }
  const Size items{round_up(side, fused_band) / fused_band, 1};
  commands.push_back(run(queue, kernels[0], items, group, space.source, space.result, pitch, height, side,
                         down.spans, down.weights, down.stride, across.spans, across.weights, across.stride));
}

}  // namespace clrig::resize
