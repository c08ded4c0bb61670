#include "benchmarks/replay/prepared_launch.hpp"

#include <algorithm>

namespace clrig::replay {
namespace {

constexpr std::array<std::size_t, 3> image_origin{};

const std::size_t* data_or_null(const std::vector<std::size_t>& sizes) {
  return sizes.empty() ? nullptr : sizes.data();
}

bool has_svm(cl_device_id device) {
  return cl::optional_info<cl_ulong>(CL(clGetDeviceInfo), device, cl_device_info{CL_DEVICE_SVM_CAPABILITIES})
             .value_or(0) != 0;
}

void require_image_support(const Replayer& replayer, const trace::TracedMemory& memory,
                           const trace::ImageShape& shape) {
  const auto formats = cl::list<cl_image_format>(CL_INVALID_OPERATION, CL(clGetSupportedImageFormats),
                                                 replayer.session().context(), memory.access, shape.type);
  if (std::ranges::none_of(formats, [&](const cl_image_format& format) {
        return format.image_channel_order == shape.channel_order &&
               format.image_channel_data_type == shape.channel_type;
      }))
    throw unsupported("it has an image in a format that this device lacks");
}

}  // namespace

PreparedLaunch::PreparedLaunch(const Replayer& replayer, trace::TracedLaunch launch, cl_program program)
    : replayer_(&replayer), launch_(std::move(launch)) {
  kernel_ = cl::create(CL(clCreateKernel), program, launch_.kernel.c_str());
  for (const trace::TracedMemory& memory : launch_.memories) memories_.push_back(allocate(memory));
  for (cl_uint position = 0; position < launch_.arguments.size(); ++position) set_argument(position);
}

Buffer PreparedLaunch::make_image(const trace::TracedMemory& memory, const trace::ImageShape& shape) {
  require_image_support(*replayer_, memory, shape);
  const cl_image_format format{shape.channel_order, shape.channel_type};
  const bool is_1d_array = shape.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  cl_image_desc description{shape.type, shape.region[0], shape.region[1], shape.region[2],
                            shape.region[is_1d_array ? 1 : 2]};
  if (shape.type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    description.buffer =
        further_buffers_.emplace_back(replayer_->session().make_buffer(memory.before.size, memory.access))
            .get();
  }
  return cl::create(CL(clCreateImage), replayer_->session().context(), memory.access, &format, &description,
                    nullptr);
}

PreparedLaunch::DeviceMemory PreparedLaunch::allocate(const trace::TracedMemory& memory) {
  if (memory.image) return {make_image(memory, *memory.image)};
  if (!memory.is_svm || !has_svm(replayer_->device().handle))
    return {replayer_->session().make_buffer(memory.before.size, memory.access)};
  cl_context context = replayer_->session().context();
  void* pointer = cl::attempt(CL(clSVMAlloc), context, memory.access, memory.before.size, 0U);
  if (pointer == nullptr) cl::fail("clSVMAlloc", CL_MEM_OBJECT_ALLOCATION_FAILURE);
  return {.svm = {pointer, [context](void* gone) {
                    if (std::uncaught_exceptions() == 0) cl::attempt(CL(clSVMFree), context, gone);
                  }}};
}

void PreparedLaunch::set_memory_argument(cl_uint position) {
  const trace::TracedArgument& argument = launch_.arguments[position];
  const DeviceMemory& memory = memories_[argument.memory];
  if (memory.svm) {
    cl::call(CL(clSetKernelArgSVMPointer), kernel_.get(), position,
             static_cast<char*>(memory.svm.get()) + argument.offset);
    return;
  }
  cl_mem object = memory.object.get();
  if (argument.size != launch_.memories[argument.memory].before.size) {
    const cl_uint alignment =
        device_info<cl_uint>(replayer_->device().handle, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    if (argument.offset % std::max(alignment, 1U) != 0)
      throw unsupported("an argument begins at an offset that this device does not allow for a sub-buffer");
    const cl_buffer_region region{argument.offset, argument.size};
    object = further_buffers_
                 .emplace_back(cl::create(CL(clCreateSubBuffer), object, cl_mem_flags{0},
                                          cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region))
                 .get();
  }
  cl::call(CL(clSetKernelArg), kernel_.get(), position, sizeof(cl_mem), static_cast<const void*>(&object));
}

void PreparedLaunch::set_argument(cl_uint position) {
  const trace::TracedArgument& argument = launch_.arguments[position];
  const auto set = [&](std::size_t size, const void* value) {
    cl::call(CL(clSetKernelArg), kernel_.get(), position, size, value);
  };
  if (argument.kind == trace::ArgumentKind::memory) {
    set_memory_argument(position);
  } else if (argument.kind == trace::ArgumentKind::local) {
    set(argument.size, nullptr);
  } else if (const auto& settings = argument.sampler) {
    cl_sampler sampler =
        samplers_
            .emplace_back(cl::create(CL(clCreateSampler), replayer_->session().context(),
                                     static_cast<cl_bool>(settings->has_normalized_coordinates),
                                     settings->addressing, settings->filter))
            .get();
    set(sizeof(cl_sampler), static_cast<const void*>(&sampler));
  } else {
    set(argument.value.size(), argument.value.data());
  }
}

Seconds PreparedLaunch::time(const Memories& inputs) const {
  cl_command_queue queue = replayer_->session().queue();
  constexpr cl_bool blocking = CL_TRUE;
  for (std::size_t i = 0; i < memories_.size(); ++i) {
    const auto& [object, svm] = memories_[i];
    if (const auto& image = launch_.memories[i].image) {
      cl::call(CL(clEnqueueWriteImage), queue, object.get(), blocking, image_origin.data(),
               image->region.data(), std::size_t{0}, std::size_t{0}, inputs[i].data(), 0U, nullptr, nullptr);
    } else if (svm) {
      cl::call(CL(clEnqueueSVMMemcpy), queue, blocking, svm.get(), inputs[i].data(), inputs[i].size(), 0U,
               nullptr, nullptr);
    } else {
      replayer_->session().write<char>(object, inputs[i]);
    }
  }
  // A blocking write may return before the device has the data.
  cl::call(CL(clFinish), queue);

  const Time began = Clock::now();
  cl_event event = nullptr;
  const cl_int code = cl::attempt(CL(clEnqueueNDRangeKernel), queue, kernel_.get(),
                                  static_cast<cl_uint>(launch_.global.size()), data_or_null(launch_.offset),
                                  launch_.global.data(), data_or_null(launch_.local), 0U, nullptr, &event);
  // The program may have kept to the limits of the device that it was recorded on. They are asked for only
  // now, since some drivers state lower limits than they enforce.
  if (code != CL_SUCCESS && replayer_->has_other_device() && is_over_limits())
    throw unsupported("its work-group size or local memory is over this device's limit for the kernel");
  if (code != CL_SUCCESS) cl::fail("clEnqueueNDRangeKernel", code);
  await_event(event, "clEnqueueNDRangeKernel");
  const Seconds taken = Clock::now() - began;
  cl::call(CL(clReleaseEvent), event);
  return taken;
}

bool PreparedLaunch::is_over_limits() const {
  cl_device_id device = replayer_->device().handle;
  const auto most = device_info<std::array<std::size_t, 3>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  std::size_t items = 1;
  for (std::size_t i = 0; i < launch_.local.size(); ++i) {
    // Not every device takes a last work-group that is smaller than the others.
    if (launch_.local[i] > most.at(i) || launch_.global[i] % launch_.local[i] != 0) return true;
    items *= launch_.local[i];
  }
  const auto kernel_info = [&](cl_kernel_work_group_info name) {
    return cl::info<std::size_t>(CL(clGetKernelWorkGroupInfo), kernel_.get(), device, name);
  };
  return items > kernel_info(CL_KERNEL_WORK_GROUP_SIZE) ||
         kernel_info(CL_KERNEL_LOCAL_MEM_SIZE) > device_info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
}

Memories PreparedLaunch::results() const {
  cl_command_queue queue = replayer_->session().queue();
  constexpr cl_bool blocking = CL_TRUE;
  Memories results;
  for (std::size_t i = 0; i < memories_.size(); ++i) {
    const auto& [object, svm] = memories_[i];
    // Not zeros, so that a read which does nothing cannot pass.
    std::string& bytes = results.emplace_back(launch_.memories[i].before.size, '\xa5');
    if (const auto& image = launch_.memories[i].image) {
      cl::call(CL(clEnqueueReadImage), queue, object.get(), blocking, image_origin.data(),
               image->region.data(), std::size_t{0}, std::size_t{0}, bytes.data(), 0U, nullptr, nullptr);
    } else if (svm) {
      cl::call(CL(clEnqueueSVMMemcpy), queue, blocking, bytes.data(), svm.get(), bytes.size(), 0U, nullptr,
               nullptr);
    } else {
      replayer_->session().read<char>(object, bytes);
    }
  }
  return results;
}

}  // namespace clrig::replay
