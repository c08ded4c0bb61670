#include "benchmarks/workloads/resize/pipeline.hpp"

#include <cstring>

namespace clrig::resize {
namespace {

// Without this check, the driver would be blamed for running out of memory, or the host would kill the
// process.
void require_room(const FoundDevice& device, std::size_t bytes) {
  const auto room = device_info<cl_ulong>(device.handle, CL_DEVICE_GLOBAL_MEM_SIZE);
  if (bytes <= room) return;
  throw unsupported(R"(the images need {} MiB, and the device has {}; lower "max_images" or "in_flight")",
                    bytes >> 20U, room >> 20U);
}

}  // namespace

Pipeline::Pipeline(const FoundDevice& device, std::vector<Source> ring, const ResizeSettings& settings)
    : ring_(std::move(ring)),
      settings_(settings),
      session_(device),
      launcher_(session_, ring_, settings.side, settings.passes) {
  add_lanes(device);
  if (settings.redraw) return;
  for (Source& source : ring_) {
    source.draw(drawn_.emplace_back(session_, Launcher::source_bytes(source.shape)).bytes());
    source.content.reset();
  }
}

void Pipeline::add_lanes(const FoundDevice& device) {
  std::size_t source = 0;
  std::size_t between = 0;
  std::size_t result = 0;
  std::size_t all_sources = 0;
  for (const Source& image : ring_) {
    source = std::max(source, Launcher::source_bytes(image.shape));
    between = std::max(between, launcher_.between_bytes(image.shape));
    result = std::max(result, launcher_.result_bytes(image.shape));
    all_sources += Launcher::source_bytes(image.shape);
  }
  const std::size_t pinned = settings_.redraw ? settings_.in_flight * source : all_sources;
  require_room(device, (settings_.in_flight * (source + between + result)) + (device.is_cpu ? pinned : 0));

  while (lanes_.size() < settings_.in_flight) {
    lanes_.push_back({cl::create(CL(clCreateCommandQueue), session_.context(), device.handle,
                                 cl_command_queue_properties{0}),
                      {session_.allocate(source), between > 0 ? session_.allocate(between) : nullptr,
                       session_.allocate(result)},
                      Pinned(session_, result)});
    if (settings_.redraw) lanes_.back().canvas.emplace(session_, source);
  }
}

std::span<std::uint8_t> Pipeline::stage(std::size_t index, const Lane& lane) {
  if (!lane.canvas) return drawn_[index].bytes();
  const auto pixels = lane.canvas->bytes().first(Launcher::source_bytes(ring_[index].shape));
  ring_[index].draw(pixels);
  return pixels;
}

void Pipeline::submit() {
  const std::uint64_t turn = submitted_++;
  Lane& lane = lanes_[turn % lanes_.size()];
  lane.submitted = Clock::now();
  const Shape& shape = ring_[turn % ring_.size()].shape;
  const auto pixels = stage(turn % ring_.size(), lane);
  const Stamp stamp = stamp_of(turn);
  std::memcpy(pixels.last(sizeof stamp).data(), &stamp, sizeof stamp);

  cl_command_queue queue = lane.queue.get();
  lane.commands.push_back(enqueue(CL(clEnqueueWriteBuffer), queue, lane.space.source.get(), cl_bool{CL_FALSE},
                                  std::size_t{0}, pixels.size(), pixels.data()));
  if (in_flight() > 1) {
    // Only the upload may overlap the previous image. Without the barrier, pocl finishes images in bursts,
    // and the steps in a window would not match the work done in it.
    cl_event ahead = lanes_[(turn - 1) % lanes_.size()].commands.back().event.get();
    cl::call(CL(clEnqueueBarrierWithWaitList), queue, 1U, &ahead, nullptr);
  }
  launcher_.launch(queue, shape, lane.space, lane.commands);
  lane.commands.push_back(enqueue(CL(clEnqueueReadBuffer), queue, lane.space.result.get(), cl_bool{CL_FALSE},
                                  std::size_t{0}, launcher_.result_bytes(shape), lane.result.bytes().data()));
  cl::call(CL(clFlush), queue);
}

Resized Pipeline::collect() {
  const std::uint64_t turn = collected_++;
  Lane& lane = lanes_[turn % lanes_.size()];
  for (const auto& [event, call] : lane.commands) await_event(event.get(), call);
  lane.commands.clear();
  cl::check_releases();

  const std::size_t index = turn % ring_.size();
  const Source& source = ring_[index];
  const auto result = lane.result.bytes().first(launcher_.result_bytes(source.shape));
  Stamp stamp = 0;
  std::memcpy(&stamp, result.last(sizeof stamp).data(), sizeof stamp);
  if (stamp != stamp_of(turn)) {
    throw wrong_result(
        "resizing {}: the result lacks the marker that was uploaded with the image, "
        "so a transfer or a kernel did "
        "not do its work, though its event is complete",
        source.name);
  }
  return {index, result.first(settings_.side * settings_.side * source.shape.channels), lane.submitted};
}

void Pipeline::finish() {
  for (Pinned& image : drawn_) image.unmap(session_);
  for (Lane& lane : lanes_) {
    lane.result.unmap(session_);
    if (lane.canvas) lane.canvas->unmap(session_);
  }
}

}  // namespace clrig::resize
