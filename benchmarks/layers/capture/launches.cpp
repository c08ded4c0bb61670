// Records a launch: waits for what it depends on, reads its memory, lets it run alone, and reads its memory
// again.
#include <span>
#include <thread>

#include "benchmarks/layers/capture/capture.hpp"
#include "harness/util/clock.hpp"

namespace clrig::layer::capture {
namespace {

// Held during every launch, so that no other thread's kernel runs between a launch and its snapshots.
std::mutex launch_mutex;
// Waiting inside an event's callback could block the thread that completes commands.
thread_local bool is_in_callback = false;

// A launch may depend on a user event that the program sets only after the launch call has returned.
std::atomic<int> pending_user_events;
// Whether a launch has waited in vain since a user event was last set.
std::atomic<bool> is_blocked_by_user_event;

void await_event_or_give_up(cl_event event) {
  const Time deadline = Clock::now() + std::chrono::milliseconds(is_blocked_by_user_event ? 1 : 200);
  while (pending_user_events > 0 &&
         query<cl_int>(below().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE) {
    if (Clock::now() > deadline) {
      is_blocked_by_user_event = true;
      throw NotRecordable("it may have been waiting for a user event");
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  require_success(below().clWaitForEvents(1, &event), "a wait");
}

void await_dependencies(cl_command_queue queue, std::span<const cl_event> events) {
  cl_event raw = nullptr;
  require_success(below().clEnqueueMarkerWithWaitList(queue, static_cast<cl_uint>(events.size()),
                                                      events.empty() ? nullptr : events.data(), &raw),
                  "a marker");
  const std::unique_ptr<_cl_event, decltype(below().clReleaseEvent)> marker(raw, below().clReleaseEvent);
  for (cl_event event : events) {
    if (auto* other = query<cl_command_queue>(below().clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE))
      below().clFlush(other);
  }
  below().clFlush(queue);
  await_event_or_give_up(marker.get());
}

void require_room() {
  const trace::SpoolPage& page = *recorder().page;
  if (page.recorded_launches >= trace::most_recorded_launches)
    throw NotRecordable("the trace already had 100,000 launches");
  if (page.stored_bytes >= trace::most_spool_bytes)
    throw NotRecordable("the trace already had 8 GiB of data");
}

// A launch that was chosen for recording.
class SampledLaunch {
 public:
  SampledLaunch(cl_command_queue queue, cl_kernel kernel) : queue_(queue), kernel_(state_of(kernel)) {}

  void begin(trace::TracedLaunch sizes, std::span<const cl_event> events) {
    line_ = {0, kernel_.program.id, kernel_.name, {}, trace::shape_of(sizes)};
    attempt([&] {
      if (is_in_callback) throw NotRecordable("it was launched from an event's callback");
      require_room();
      snapshot_.emplace(kernel_, std::move(sizes));
      await_dependencies(queue_, events);
      line_.launch = recorder().store.put(snapshot_->read_before(queue_));
      kernel_.counters->recorded_bytes += snapshot_->bytes();
      ++recorder().page->recorded_launches;
    });
  }

  // Called before the launch too, so that a launch which crashes is in the trace.
  void write(std::uint64_t number) {
    line_.number = number;
    guard_writes([&] { write_journal(line_); });
  }

  void end(cl_event event) {
    if (!snapshot_ || line_.omitted) return;
    // A kernel that fails stays in the trace without results.
    if (below().clFlush(queue_) != CL_SUCCESS || below().clWaitForEvents(1, &event) != CL_SUCCESS) return;
    attempt([&] { line_.launch = recorder().store.put(snapshot_->read_after(queue_)); });
    write(line_.number);
  }

  // The call was refused, which a program may have provoked.
  void withdraw() {
    line_.launch.clear();
    line_.omitted.reset();
    write(line_.number);
  }

 private:
  void attempt(const auto& work) {
    try {
      guard_writes(work);
    } catch (const NotRecordable& error) {
      line_.omitted = error.what();
    }
  }

  cl_command_queue queue_;
  KernelState kernel_;
  trace::SpoolLine line_;
  std::optional<Snapshot> snapshot_;
};

std::vector<std::size_t> sizes_at(const size_t* sizes, cl_uint dimensions) {
  return sizes != nullptr ? std::vector(sizes, sizes + dimensions) : std::vector<std::size_t>{};
}

// `enqueue` makes the launch, and is given where to store its event.
cl_int record_launch(cl_command_queue queue, cl_kernel kernel, trace::TracedLaunch sizes,
                     std::span<const cl_event> events, cl_event* wanted, const auto& enqueue) {
  std::unique_lock lock(launch_mutex, std::defer_lock);
  if (!is_in_callback) lock.lock();
  std::atomic<std::uint64_t>& launches = recorder().page->launches;
  const auto shape_hash = static_cast<std::uint32_t>(std::hash<std::string>{}(trace::shape_of(sizes)));
  if (!counters_of(kernel).take_sample(shape_hash)) {
    ++launches;
    return enqueue(wanted);
  }
  SampledLaunch sampled(queue, kernel);
  sampled.begin(std::move(sizes), events);
  sampled.write(launches++);
  cl_event event = nullptr;
  const cl_int code = enqueue(&event);
  if (code != CL_SUCCESS) {
    sampled.withdraw();
    return code;
  }
  sampled.end(event);
  if (wanted != nullptr) {
    *wanted = event;
  } else {
    below().clReleaseEvent(event);
  }
  return code;
}

cl_int record_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                    const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_for,
                    cl_event* wanted) {
  const auto enqueue = [&](cl_event* event) {
    return recorder().next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits,
                                                  wait_for, event);
  };
  const bool is_valid = kernel != nullptr && global != nullptr && dimensions >= 1 && dimensions <= 3 &&
                        (waits == 0 || wait_for != nullptr);
  if (!is_valid) return enqueue(wanted);
  trace::TracedLaunch sizes{.offset = sizes_at(offset, dimensions),
                            .global = sizes_at(global, dimensions),
                            .local = sizes_at(local, dimensions)};
  // Some drivers take a local size of zero for none.
  if (contains(sizes.local, std::size_t{0})) sizes.local.clear();
  return record_launch(queue, kernel, std::move(sizes), {wait_for, waits}, wanted, enqueue);
}

cl_int record_task(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event* wait_for,
                   cl_event* wanted) {
  const auto enqueue = [&](cl_event* event) {
    return recorder().next.clEnqueueTask(queue, kernel, waits, wait_for, event);
  };
  if (kernel == nullptr || (waits > 0 && wait_for == nullptr)) return enqueue(wanted);
  return record_launch(queue, kernel, {.global = {1}, .local = {1}}, {wait_for, waits}, wanted, enqueue);
}

using OnEvent = void(CL_CALLBACK*)(cl_event, cl_int, void*);

cl_int set_event_callback(cl_event event, cl_int status, OnEvent notify, void* data) {
  if (notify == nullptr) return recorder().next.clSetEventCallback(event, status, notify, data);
  using Given = std::pair<OnEvent, void*>;
  const auto marked = [](cl_event fired, cl_int reached, void* held) {
    const std::unique_ptr<Given> given(static_cast<Given*>(held));
    const bool was_in_callback = std::exchange(is_in_callback, true);
    given->first(fired, reached, given->second);
    is_in_callback = was_in_callback;
  };
  return recorder().next.clSetEventCallback(event, status, marked, new Given(notify, data));
}

void omit_launch(const std::string& kernel, const char* reason) {
  guard_writes(
      [&] { write_journal({.number = recorder().page->launches++, .kernel = kernel, .omitted = reason}); });
}

// clCommandNDRangeKernelKHR has twelve parameters, each of which fits a pointer.
using CommandKernel = cl_int (*)(void*, void*, void*, cl_kernel, void*, void*, void*, void*, void*, void*,
                                 void*, void*);
std::atomic<CommandKernel> next_command_kernel;

// Extension functions bypass the dispatch table, so those that matter are replaced here.
void* followed_extension(const char* name, void* function) {
  if (function == nullptr) return nullptr;
  if (std::string_view(name) != "clCommandNDRangeKernelKHR") return function;
  next_command_kernel = reinterpret_cast<CommandKernel>(function);
  const CommandKernel omit = [](void* buffer, void* queue, void* properties, cl_kernel kernel, auto... rest) {
    const cl_int code = next_command_kernel.load()(buffer, queue, properties, kernel, rest...);
    if (code == CL_SUCCESS) omit_launch(state_of(kernel).name, "it is in a command buffer");
    return code;
  };
  return reinterpret_cast<void*>(omit);
}

}  // namespace

void follow_launches(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = record_range;
  table.clEnqueueTask = record_task;
  table.clEnqueueNativeKernel = [](auto... given) {
    omit_launch("(native kernel)", "it is a function of the host");
    return recorder().next.clEnqueueNativeKernel(given...);
  };
  table.clSetEventCallback = set_event_callback;
  table.clCreateUserEvent = [](cl_context context, cl_int* code) {
    cl_event event = recorder().next.clCreateUserEvent(context, code);
    if (event != nullptr) ++pending_user_events;
    return event;
  };
  table.clSetUserEventStatus = [](cl_event event, cl_int status) {
    const cl_int code = recorder().next.clSetUserEventStatus(event, status);
    if (code == CL_SUCCESS) --pending_user_events;
    is_blocked_by_user_event = false;
    return code;
  };
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return followed_extension(name, recorder().next.clGetExtensionFunctionAddressForPlatform(platform, name));
  };
}

}  // namespace clrig::layer::capture
