// Finds the memory that a launch's arguments point to, and reads it into the spool.
#include "benchmarks/layers/capture/capture.hpp"
#include "harness/trace/element_layout.hpp"

namespace clrig::layer::capture {
namespace {

// Memory is read in pieces of this size, so that the program's own use of memory hardly grows.
constexpr std::size_t piece_bytes = 32 * trace::chunk_bytes;

cl_mem_flags access_in(cl_mem_flags flags) {
  const cl_mem_flags access = flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
  return access != 0 ? access : CL_MEM_READ_WRITE;
}

cl_mem parent_of(cl_mem memory) {
  return query<cl_mem>(below().clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
}

cl_mem root_of(cl_mem memory) {
  cl_mem parent = parent_of(memory);
  return parent != nullptr ? root_of(parent) : memory;
}

trace::ImageShape shape_of_image(cl_mem image, cl_mem_object_type type) {
  const auto size = [&](cl_image_info name) {
    return std::max<std::size_t>(1, query<std::size_t>(below().clGetImageInfo, image, name));
  };
  const auto format = query<cl_image_format>(below().clGetImageInfo, image, CL_IMAGE_FORMAT);
  trace::ImageShape shape{
      type, format.image_channel_order, format.image_channel_data_type, {size(CL_IMAGE_WIDTH), 1, 1}};
  if (type <= CL_MEM_OBJECT_IMAGE2D_ARRAY) shape.region[1] = size(CL_IMAGE_HEIGHT);
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) shape.region[1] = size(CL_IMAGE_ARRAY_SIZE);
  if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) shape.region[2] = size(CL_IMAGE_ARRAY_SIZE);
  if (type == CL_MEM_OBJECT_IMAGE3D) shape.region[2] = size(CL_IMAGE_DEPTH);
  return shape;
}

}  // namespace

Snapshot::Region Snapshot::region_of(const SetArgument& argument) {
  if (argument.svm != nullptr) {
    const auto allocation = svm_allocation_at(reinterpret_cast<std::uintptr_t>(argument.svm));
    if (!allocation) throw NotRecordable("an argument points to host memory whose extent is unknown");
    if ((allocation->flags & CL_MEM_SVM_ATOMICS) != 0)
      throw NotRecordable("an argument is SVM with atomics, which the host may change while the kernel runs");
    return {.svm = allocation->begin,
            .end = allocation->size,
            .traced = {true, {}, access_in(allocation->flags)}};
  }
  const auto ask = below().clGetMemObjectInfo;
  cl_mem memory = argument.memory;
  const auto type = query<cl_mem_object_type>(ask, memory, CL_MEM_TYPE);
  Region region{.traced = {.access = access_in(query<cl_mem_flags>(ask, memory, CL_MEM_FLAGS))}};
  if (type == CL_MEM_OBJECT_PIPE) throw NotRecordable("an argument is a pipe");
  if (type == CL_MEM_OBJECT_BUFFER) {
    region.memory = root_of(memory);
    region.begin = query<std::size_t>(ask, memory, CL_MEM_OFFSET);
    region.end = region.begin + query<std::size_t>(ask, memory, CL_MEM_SIZE);
    return region;
  }
  const trace::ImageShape shape = shape_of_image(memory, type);
  const auto pixel = trace::layout_of_image(shape);
  if (!pixel) throw NotRecordable("an argument is an image with a packed or vendor's format");
  region.memory = memory;
  region.backing = parent_of(memory) != nullptr ? root_of(memory) : nullptr;
  region.end = pixel->size * shape.region[0] * shape.region[1] * shape.region[2];
  region.traced.image = shape;
  return region;
}

void Snapshot::add_region(Region region) {
  for (auto other = regions_.begin(); other != regions_.end(); ++other) {
    const auto is_backed_by = [](const Region& image, const Region& rest) {
      return image.backing != nullptr && image.memory != rest.memory &&
             (image.backing == rest.memory || image.backing == rest.backing);
    };
    if (is_backed_by(region, *other) || is_backed_by(*other, region))
      throw NotRecordable("an image shares its memory with another argument");
    if (!region.overlaps(*other)) continue;
    region.begin = std::min(region.begin, other->begin);
    region.end = std::max(region.end, other->end);
    if (region.traced.access != other->traced.access) region.traced.access = CL_MEM_READ_WRITE;
    region.is_const = region.is_const && other->is_const;
    regions_.erase(other);
    add_region(std::move(region));
    return;
  }
  regions_.push_back(std::move(region));
}

Snapshot::Snapshot(const KernelState& kernel, trace::TracedLaunch launch) : launch_(std::move(launch)) {
  if (kernel.program.obstacle) throw NotRecordable(*kernel.program.obstacle);
  launch_.program = kernel.program.id;
  launch_.kernel = kernel.name;
  std::map<std::size_t, Region> by_argument;
  for (const SetArgument& argument : kernel.arguments) {
    if (!argument.is_set)
      throw NotRecordable("an argument is a device queue, or was set through an extension");
    if (has_svm_address(
            {reinterpret_cast<const char*>(argument.traced.value.data()), argument.traced.value.size()}))
      throw NotRecordable("an argument holds an address in SVM");
    if (argument.memory != nullptr || argument.svm != nullptr) {
      Region& region = by_argument[launch_.arguments.size()] = region_of(argument);
      region.is_const = argument.is_const;
      add_region(region);
    }
    launch_.arguments.push_back(argument.traced);
  }
  if (bytes() > trace::most_launch_bytes) throw NotRecordable("its arguments have over 2 GiB of memory");
  for (const auto& entry : by_argument) {
    const Region& own = entry.second;
    const auto whole = std::ranges::find_if(regions_, [&](const Region& one) { return one.overlaps(own); });
    const void* pointer = kernel.arguments[entry.first].svm;
    const auto begin = pointer != nullptr
                           ? static_cast<std::size_t>(static_cast<const char*>(pointer) - own.svm)
                           : own.begin;
    trace::TracedArgument& traced = launch_.arguments[entry.first];
    traced = {.kind = trace::ArgumentKind::memory,
              .name = traced.name,
              .type = traced.type,
              .size = own.end - begin,
              .memory = static_cast<std::size_t>(whole - regions_.begin()),
              .offset = begin - whole->begin};
  }
}

std::uint64_t Snapshot::bytes() const {
  std::uint64_t sum = 0;
  for (const Region& region : regions_) sum += region.end - region.begin;
  return sum;
}

trace::Content Snapshot::read(cl_command_queue queue, const Region& region) {
  trace::Content content;
  std::string piece;
  for (std::size_t at = region.begin; at < region.end; at += piece.size()) {
    piece.resize(region.traced.image ? region.end : std::min(piece_bytes, region.end - at));
    cl_int code = CL_SUCCESS;
    if (const auto& image = region.traced.image) {
      constexpr std::array<std::size_t, 3> origin{};
      code = below().clEnqueueReadImage(queue, region.memory, CL_TRUE, origin.data(), image->region.data(), 0,
                                        0, piece.data(), 0, nullptr, nullptr);
    } else if (region.svm != nullptr) {
      code = below().clEnqueueSVMMemcpy(queue, CL_TRUE, piece.data(), region.svm + at, piece.size(), 0,
                                        nullptr, nullptr);
    } else {
      code = below().clEnqueueReadBuffer(queue, region.memory, CL_TRUE, at, piece.size(), piece.data(), 0,
                                         nullptr, nullptr);
    }
    require_success(code, "a read");
    if (has_svm_address(piece)) throw NotRecordable("an argument's memory holds addresses in SVM");
    recorder().page->stored_bytes += recorder().store.append(piece, content);
  }
  return content;
}

const trace::TracedLaunch& Snapshot::read_before(cl_command_queue queue) {
  for (const Region& region : regions_)
    launch_.memories.emplace_back(region.traced).before = read(queue, region);
  return launch_;
}

const trace::TracedLaunch& Snapshot::read_after(cl_command_queue queue) {
  // A kernel that casts const away is found out when the launch is replayed, and its results then count as
  // varying.
  for (std::size_t i = 0; i < regions_.size(); ++i)
    launch_.memories[i].after = regions_[i].is_const ? launch_.memories[i].before : read(queue, regions_[i]);
  return launch_;
}

}  // namespace clrig::layer::capture
