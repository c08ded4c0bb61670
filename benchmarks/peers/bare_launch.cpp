// The yardstick for the `launch` workload: the same five OpenCL calls in a loop with nothing else in it.
// Usage: clrig-bare-launch SECONDS [THREADS]. Prints launches a second on the first device, and its name.
// The threads have a queue each on one context.
#include <CL/cl.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <latch>
#include <string>
#include <vector>

#include "benchmarks/workloads/digest.hpp"
#include "kernels/digest.hpp"
#include "kernels/launch.hpp"

namespace {

void check(cl_int code) {
  if (code == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL error %d\n", code);
  std::exit(EXIT_FAILURE);
}

template <class Function, class... Arguments>
auto create(Function function, Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  auto* object = function(arguments..., &code);
  check(code);
  return object;
}

void launch(cl_command_queue queue, cl_kernel kernel, cl_uint key) {
  constexpr std::size_t one = 1;
  cl_event event = nullptr;
  cl_int status = CL_QUEUED;
  check(clSetKernelArg(kernel, 1, sizeof key, &key));
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, &event));
  check(clWaitForEvents(1, &event));
  check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  check(status);
  check(clReleaseEvent(event));
}

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// One thread's launches a second. All threads start together, and go on until the last has been measured.
double measure(cl_context context, cl_device_id device, Seconds length, std::latch& built,
               std::latch& measured) {
  cl_command_queue queue = create(clCreateCommandQueue, context, device, 0U);
  const std::string source = std::string(clrig::kernels::digest) + std::string(clrig::kernels::launch);
  const char* text = source.c_str();
  cl_program program = create(clCreateProgramWithSource, context, 1U, &text, nullptr);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_kernel kernel = create(clCreateKernel, program, "launch");
  cl_uint digest = 1;
  cl_mem buffer = create(clCreateBuffer, context, cl_mem_flags{CL_MEM_READ_WRITE}, sizeof digest, nullptr);
  check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof digest, &digest, 0, nullptr, nullptr));
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&buffer)));

  cl_uint key = 0;
  // The clock is read once in 64 launches.
  const auto rate_over = [&](Seconds time) {
    const cl_uint first = key;
    const auto began = Clock::now();
    while (Clock::now() - began < time) {
      for (int i = 0; i < 64; ++i) launch(queue, kernel, ++key);
    }
    return (key - first) / Seconds(Clock::now() - began).count();
  };
  // The first launches compile; then as long as a worker steps before its window opens.
  rate_over(Seconds(1e-3));
  built.arrive_and_wait();
  rate_over(Seconds(0.02));
  const double rate = rate_over(length);
  for (measured.count_down(); !measured.try_wait();) launch(queue, kernel, ++key);

  cl_uint expected = digest;
  for (cl_uint step = 1; step <= key; ++step) expected = clrig::chain(expected, step);
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof digest, &digest, 0, nullptr, nullptr));
  if (digest != expected) {
    std::fputs("wrong result\n", stderr);
    std::_Exit(EXIT_FAILURE);
  }
  return rate;
}

}  // namespace

int main(int argc, char** argv) {
  const Seconds length(argc > 1 ? std::strtod(argv[1], nullptr) : 1);
  const long threads = argc > 2 ? std::max(1L, std::strtol(argv[2], nullptr, 10)) : 1;
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = create(clCreateContext, nullptr, 1U, &device, nullptr, nullptr);

  std::latch built(threads);
  std::latch measured(threads);
  const auto measure_one = [&] { return measure(context, device, length, built, measured); };
  std::vector<std::future<double>> others;
  while (std::ssize(others) + 1 < threads) others.push_back(std::async(std::launch::async, measure_one));
  double rate = measure_one();
  for (auto& other : others) rate += other.get();

  std::array<char, 1024> name{};
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr));
  std::printf("%f %s\n", rate, name.data());
}
