#include "benchmarks/layers/observe_kernels.hpp"

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "benchmarks/layers/observe_devices.hpp"
#include "benchmarks/layers/observe_user_program.hpp"
#include "harness/protocol/progress.hpp"

namespace clrig::layer {
namespace {

struct ObservedLaunch {
  // Shared, so that one thread may query the event while another retires it.
  std::shared_ptr<std::remove_pointer_t<cl_event>> event;
  DeviceCounts* counts = nullptr;
  ThreadCounts* thread_counts = nullptr;
  const char* call = nullptr;
};

// The mutex is never held across a call to the driver, whose callbacks may come back in with its own locks.
struct Followed {
  decltype(cl_icd_dispatch::clEnqueueNDRangeKernel) enqueue_range = nullptr;
  decltype(cl_icd_dispatch::clEnqueueTask) enqueue_task = nullptr;
  std::mutex mutex;
  // Each queue's pending launches, oldest first. No list is empty.
  std::map<cl_command_queue, std::deque<ObservedLaunch>> pending;
};

// Never freed: calls may arrive while the process exits.
Followed& followed() {
  static auto* const state = new Followed;
  return *state;
}

// The result has no event if the queue has no pending launch.
ObservedLaunch oldest_in(cl_command_queue queue) {
  const std::scoped_lock lock(followed().mutex);
  const auto found = followed().pending.find(queue);
  return found == followed().pending.end() ? ObservedLaunch{} : found->second.front();
}

// Removes the launch, unless another thread has. It is counted under the lock, so a thread that finds it gone
// also finds it counted.
void retire(cl_command_queue queue, const ObservedLaunch& launch, bool completed) {
  const std::scoped_lock lock(followed().mutex);
  const auto found = followed().pending.find(queue);
  if (found == followed().pending.end() || found->second.front().event != launch.event) return;
  if (completed) {
    ++launch.counts->kernels_completed;
    ++launch.thread_counts->kernels_completed;
  }
  found->second.pop_front();
  if (found->second.empty()) followed().pending.erase(found);
}

// Stops at the first kernel that has not ended, so the cost does not grow with the depth of the queue.
void poll_queue(cl_command_queue queue) {
  for (ObservedLaunch launch = oldest_in(queue); launch.event; launch = oldest_in(queue)) {
    cl_int status = CL_QUEUED;
    const cl_int code = below().clGetEventInfo(launch.event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS,
                                               sizeof status, &status, nullptr);
    FirstFailure& failure = progress_page().observed.failure;
    if (code != CL_SUCCESS) {
      failure.offer("clGetEventInfo", code, worker_phase(), false);
    } else if (status < CL_COMPLETE) {
      failure.offer(launch.call, status, worker_phase(), true);
    } else if (status != CL_COMPLETE) {
      return;
    }
    if (is_user_program() && code == CL_SUCCESS) note_kernel_end(launch.call, status);
    retire(queue, launch, code == CL_SUCCESS && status == CL_COMPLETE);
  }
}

// `enqueue` makes the launch, and is given where to store its event.
cl_int follow(const char* call, cl_command_queue queue, cl_kernel kernel, cl_event* wanted, auto enqueue) {
  // Keeps the list short for a program that never waits.
  poll_queue(queue);
  cl_event event = nullptr;
  if (const cl_int code = enqueue(&event); code != CL_SUCCESS) return code;
  if (wanted != nullptr) *wanted = event;
  DeviceCounts& counts = counts_of(queue);
  ++counts.kernels_enqueued;
  ++progress().counts().kernels_enqueued;
  if (is_user_program()) note_launch(queue, kernel);
  if (event == nullptr) return CL_SUCCESS;

  if (wanted != nullptr) below().clRetainEvent(event);
  ObservedLaunch launch{{event, below().clReleaseEvent}, &counts, &progress().counts(), call};
  const std::scoped_lock lock(followed().mutex);
  followed().pending[queue].push_back(std::move(launch));
  return CL_SUCCESS;
}

cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                     const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_for,
                     cl_event* wanted) {
  return follow("clEnqueueNDRangeKernel", queue, kernel, wanted, [&](cl_event* event) {
    return followed().enqueue_range(queue, kernel, dimensions, offset, global, local, waits, wait_for, event);
  });
}

cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event* wait_for,
                    cl_event* wanted) {
  return follow("clEnqueueTask", queue, kernel, wanted, [&](cl_event* event) {
    return followed().enqueue_task(queue, kernel, waits, wait_for, event);
  });
}

}  // namespace

void follow_kernels(cl_icd_dispatch& table) {
  followed().enqueue_range = std::exchange(table.clEnqueueNDRangeKernel, enqueue_range);
  followed().enqueue_task = std::exchange(table.clEnqueueTask, enqueue_task);
}

void poll_kernels() {
  std::vector<cl_command_queue> queues;
  {
    const std::scoped_lock lock(followed().mutex);
    for (const auto& entry : followed().pending) queues.push_back(entry.first);
  }
  for (auto* queue : queues) poll_queue(queue);
}

}  // namespace clrig::layer
