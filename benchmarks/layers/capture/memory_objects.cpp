// Follows the creation of buffers, images and SVM. It makes each readable by the host, and fills those that
// would be uninitialised: that shows what the program never wrote, and keeps stale memory out of a trace.
#include <cstring>
#include <span>

#include "benchmarks/layers/capture/capture.hpp"
#include "benchmarks/layers/queries.hpp"
#include "harness/trace/element_layout.hpp"

namespace clrig::layer::capture {
namespace {

constexpr cl_mem_flags host_limits = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
// Filling takes a copy on the host, so larger objects are left as they are.
constexpr std::size_t most_filled_bytes = std::size_t{256} << 20U;

struct LiveMemory {
  // For each object, the flags that differ from those that the program gave.
  std::map<cl_mem, cl_mem_flags> changed_flags;
  std::map<std::uintptr_t, SvmAllocation> svm;
};

// Never freed: calls may arrive while the process exits.
LiveMemory& live_memory() {
  static auto* const state = new LiveMemory;
  return *state;
}

// `size` is zero for an object that has no memory of its own. `create` takes the flags and the host pointer.
cl_mem create_readable(cl_mem_flags flags, std::size_t size, void* host, const auto& create) {
  std::vector<std::uint32_t> filling;
  cl_mem_flags used = flags & ~host_limits;
  if (host == nullptr && (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) == 0 && size > 0 &&
      size <= most_filled_bytes) {
    trace::SpoolPage& page = *recorder().page;
    filling.assign((size + 3) / 4, page.is_lenient ? 0 : trace::unwritten_word);
    page.has_filled_memory = true;
    host = filling.data();
    used |= CL_MEM_COPY_HOST_PTR;
  }
  cl_mem memory = create(used, host);
  if (memory == nullptr) return nullptr;
  const auto forget = [](cl_mem gone, void* /*data*/) {
    const std::scoped_lock lock(recorder().mutex);
    live_memory().changed_flags.erase(gone);
  };
  below().clSetMemObjectDestructorCallback(memory, forget, nullptr);
  const std::scoped_lock lock(recorder().mutex);
  live_memory().changed_flags[memory] = used ^ flags;
  return memory;
}

// Zero unless the image has memory of its own, without padding.
std::size_t bytes_of_image(const cl_image_format* format, const cl_image_desc* shape) {
  if (format == nullptr || shape == nullptr || shape->buffer != nullptr || shape->image_row_pitch != 0 ||
      shape->image_slice_pitch != 0 || shape->num_mip_levels > 0)
    return 0;
  const auto pixel =
      trace::layout_of_image({0, format->image_channel_order, format->image_channel_data_type});
  const cl_mem_object_type type = shape->image_type;
  std::size_t bytes = pixel ? pixel->size * shape->image_width : 0;
  if (type <= CL_MEM_OBJECT_IMAGE2D_ARRAY) bytes *= shape->image_height;
  if (type == CL_MEM_OBJECT_IMAGE3D) bytes *= shape->image_depth;
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
    bytes *= shape->image_array_size;
  return bytes;
}

void follow_new_buffers(cl_icd_dispatch& table) {
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* code) {
    return create_readable(flags, size, host, [&](cl_mem_flags used, void* data) {
      return recorder().next.clCreateBuffer(context, used, size, data, code);
    });
  };
  table.clCreateBufferWithProperties = [](cl_context context, const cl_mem_properties* properties,
                                          cl_mem_flags flags, size_t size, void* host, cl_int* code) {
    // A property may import memory.
    const bool is_plain = properties == nullptr || properties[0] == 0;
    return create_readable(flags, is_plain ? size : 0, host, [&](cl_mem_flags used, void* data) {
      return recorder().next.clCreateBufferWithProperties(context, properties, used, size, data, code);
    });
  };
  table.clCreateSubBuffer = [](cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                               const void* region, cl_int* code) {
    return create_readable(flags, 0, nullptr, [&](cl_mem_flags used, void* /*data*/) {
      return recorder().next.clCreateSubBuffer(buffer, used, type, region, code);
    });
  };
}

void follow_images(cl_icd_dispatch& table) {
  table.clCreateImage = [](cl_context context, cl_mem_flags flags, const cl_image_format* format,
                           const cl_image_desc* shape, void* host, cl_int* code) {
    return create_readable(flags, bytes_of_image(format, shape), host, [&](cl_mem_flags used, void* data) {
      return recorder().next.clCreateImage(context, used, format, shape, data, code);
    });
  };
  table.clCreateImageWithProperties = [](cl_context context, const cl_mem_properties* properties,
                                         cl_mem_flags flags, const cl_image_format* format,
                                         const cl_image_desc* shape, void* host, cl_int* code) {
    const bool is_plain = properties == nullptr || properties[0] == 0;
    return create_readable(flags, is_plain ? bytes_of_image(format, shape) : 0, host,
                           [&](cl_mem_flags used, void* data) {
                             return recorder().next.clCreateImageWithProperties(context, properties, used,
                                                                                format, shape, data, code);
                           });
  };
  table.clCreateImage2D = [](cl_context context, cl_mem_flags flags, const cl_image_format* format,
                             size_t width, size_t height, size_t pitch, void* host, cl_int* code) {
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, pitch};
    return create_readable(flags, bytes_of_image(format, &shape), host, [&](cl_mem_flags used, void* data) {
      return recorder().next.clCreateImage2D(context, used, format, width, height, pitch, data, code);
    });
  };
  table.clCreateImage3D = [](cl_context context, cl_mem_flags flags, const cl_image_format* format,
                             size_t width, size_t height, size_t depth, size_t row, size_t slice, void* host,
                             cl_int* code) {
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, row, slice};
    return create_readable(flags, bytes_of_image(format, &shape), host, [&](cl_mem_flags used, void* data) {
      return recorder().next.clCreateImage3D(context, used, format, width, height, depth, row, slice, data,
                                             code);
    });
  };
}

void forget_svm(void* pointer) {
  const std::scoped_lock lock(recorder().mutex);
  live_memory().svm.erase(reinterpret_cast<std::uintptr_t>(pointer));
}

void follow_svm(cl_icd_dispatch& table) {
  table.clSVMAlloc = [](cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    void* pointer = recorder().next.clSVMAlloc(context, flags, size, alignment);
    const std::scoped_lock lock(recorder().mutex);
    if (pointer != nullptr)
      live_memory().svm[reinterpret_cast<std::uintptr_t>(pointer)] = {static_cast<char*>(pointer), size,
                                                                      flags};
    return pointer;
  };
  table.clSVMFree = [](cl_context context, void* pointer) {
    forget_svm(pointer);
    recorder().next.clSVMFree(context, pointer);
  };
  table.clEnqueueSVMFree = [](cl_command_queue queue, cl_uint count, void** pointers, auto... rest) {
    if (pointers != nullptr) std::ranges::for_each(std::span(pointers, count), forget_svm);
    return recorder().next.clEnqueueSVMFree(queue, count, pointers, rest...);
  };
}

// Shows the program the flags that it gave.
cl_int get_memory_info(cl_mem memory, cl_mem_info name, size_t room, void* value, size_t* size) {
  const cl_int code = recorder().next.clGetMemObjectInfo(memory, name, room, value, size);
  if (code != CL_SUCCESS || name != CL_MEM_FLAGS || value == nullptr) return code;
  const std::scoped_lock lock(recorder().mutex);
  *static_cast<cl_mem_flags*>(value) ^= lookup_or(live_memory().changed_flags, memory);
  return code;
}

std::optional<SvmAllocation> find_svm(std::uintptr_t address) {
  const auto& all = live_memory().svm;
  const auto after = all.upper_bound(address);
  if (after == all.begin()) return std::nullopt;
  const auto& [begin, allocation] = *std::prev(after);
  return address - begin < allocation.size ? std::optional(allocation) : std::nullopt;
}

}  // namespace

bool is_memory_object(cl_mem handle) {
  const std::scoped_lock lock(recorder().mutex);
  return live_memory().changed_flags.contains(handle);
}

std::optional<SvmAllocation> svm_allocation_at(std::uintptr_t address) {
  const std::scoped_lock lock(recorder().mutex);
  return find_svm(address);
}

bool has_svm_address(std::string_view bytes) {
  const std::scoped_lock lock(recorder().mutex);
  if (live_memory().svm.empty()) return false;
  for (std::uintptr_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    if (find_svm(word)) return true;
  }
  return false;
}

void follow_memory_objects(cl_icd_dispatch& table) {
  follow_new_buffers(table);
  follow_images(table);
  follow_svm(table);
  table.clGetMemObjectInfo = get_memory_info;
}

}  // namespace clrig::layer::capture
