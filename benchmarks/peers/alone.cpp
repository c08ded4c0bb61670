// Shows that a failure of the `survey` plan is the driver's: the same triggers, with none of clrig's code.
// Uses the first device of the first platform, prints one line, and exits with 0 if all was well.
#include <CL/cl.h>
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr const char* usage =
    "usage: clrig-alone work | threads | events | divide | both | beside LIBRARY | signal NUMBER\n"
    "       clrig-alone fork platform|device|kernel opencl|exit\n"
    "       clrig-alone exit build|first-launch|kernel|idle DELAY_US LINGER_MS\n"
    "       clrig-alone soak context|program|kernel|shape|buffer|event CYCLES\n";
constexpr const char* source = R"(kernel void advance(global uint* data, uint steps) {
  size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
  uint x = data[i];
  for (uint n = 0; n < steps; ++n) x = (x ^ (x >> 9)) * 1664525u + 1013904223u;
  data[i] = x;
})";
constexpr size_t items = 256;
constexpr size_t thread_count = 8;
constexpr unsigned call_limit_s = 3;
constexpr unsigned compile_limit_s = 30;  // Also for loading a driver, and a first launch, which may compile.
using Data = std::array<cl_uint, items>;
using GroupShape = std::array<size_t, 3>;

std::atomic<const char*> stage = "start";

// Ends the line and the process. Safe in a signal handler.
[[noreturn]] void stop(const char* why) {
  static std::atomic_flag stopping;
  if (stopping.test_and_set()) sleep(call_limit_s);  // Another thread is already saying why.
  for (const char* text : {why, " in ", stage.load(), "\n"})
    if (write(STDOUT_FILENO, text, std::strlen(text)) < 0) break;
  _exit(EXIT_FAILURE);
}

void enter(const char* name, unsigned limit_s = call_limit_s) {
  stage = name;
  alarm(limit_s);
}

void check(cl_int code) {
  if (code != CL_SUCCESS) stop(("error " + std::to_string(code)).c_str());
}

auto create(auto function, auto... arguments) {
  cl_int code = CL_SUCCESS;
  auto* object = function(arguments..., &code);
  check(code);
  return object;
}

void in_threads(auto body) {
  std::vector<std::jthread> threads(thread_count);
  for (size_t i = 0; i < thread_count; ++i) threads[i] = std::jthread(body, i);
}

std::vector<cl_platform_id> platforms() {
  enter("clGetPlatformIDs", compile_limit_s);
  cl_uint count = 0;
  check(clGetPlatformIDs(0, nullptr, &count));
  std::vector<cl_platform_id> all(count);
  check(clGetPlatformIDs(count, all.data(), nullptr));
  return all;
}

cl_device_id first_device(cl_platform_id platform = platforms().at(0)) {
  enter("clGetDeviceIDs", compile_limit_s);
  cl_device_id device = nullptr;
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  return device;
}

cl_context make_context(cl_device_id device) {
  enter("clCreateContext", compile_limit_s);
  return create(clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
}

cl_mem make_buffer(cl_context context) {
  enter("clCreateBuffer");
  return create(clCreateBuffer, context, cl_mem_flags{CL_MEM_READ_WRITE}, sizeof(Data), nullptr);
}

cl_program make_program(cl_context context) {
  enter("clBuildProgram", compile_limit_s);
  const char* text = source;
  auto* program = create(clCreateProgramWithSource, context, 1U, &text, nullptr);
  check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  return program;
}

cl_int status_of(cl_event event) {
  cl_int status = CL_QUEUED;
  check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  return status;
}

// A queue with a buffer of zeros and a kernel. Never released: the process is about to end.
struct Job {
  cl_command_queue queue;
  cl_mem buffer;
  cl_program program;
  cl_kernel kernel = nullptr;

  Job(cl_device_id device, cl_context context, cl_program built = nullptr)
      : queue(create(clCreateCommandQueue, context, device, cl_command_queue_properties{})),
        buffer(make_buffer(context)),
        program(built) {
    enter("clEnqueueWriteBuffer");
    const Data zeros{};
    check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof zeros, zeros.data(), 0, nullptr, nullptr));
    if (program == nullptr) program = make_program(context);
    enter("clCreateKernel");
    kernel = create(clCreateKernel, program, "advance");
  }

  // Launches one work-group.
  cl_int launch(cl_uint steps, cl_event* done = nullptr, const std::vector<cl_event>& after = {},
                GroupShape shape = {items, 1, 1}) const {
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&buffer)));
    check(clSetKernelArg(kernel, 1, sizeof steps, &steps));
    return clEnqueueNDRangeKernel(queue, kernel, 3, nullptr, shape.data(), shape.data(),
                                  static_cast<cl_uint>(after.size()), after.empty() ? nullptr : after.data(),
                                  done);
  }

  void run(cl_event* done = nullptr, GroupShape shape = {items, 1, 1}) const {
    enter("a launch", compile_limit_s);
    check(launch(1, done, {}, shape));
    check(clFinish(queue));
  }

  cl_int read(Data& data) const {
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data.data(), 0, nullptr, nullptr);
  }
};

bool is_after(const Data& data, cl_uint steps) {
  cl_uint x = 0;
  for (cl_uint n = 0; n < steps; ++n) x = ((x ^ (x >> 9U)) * 1664525U) + 1013904223U;
  return std::ranges::all_of(data, [x](cl_uint value) { return value == x; });
}

bool work(cl_device_id device = first_device(), unsigned launch_limit_s = compile_limit_s) {
  const Job job(device, make_context(device));
  enter("a launch", launch_limit_s);
  cl_event done = nullptr;
  Data data{};
  const cl_int launched = job.launch(5, &done);
  const cl_int finished = clFinish(job.queue);
  const cl_int fetched = job.read(data);
  const cl_int status = launched == CL_SUCCESS ? status_of(done) : launched;
  const bool right = is_after(data, 5);
  std::printf("build=0 launch=%d finish=%d read=%d result=%s status=%d; ", launched, finished, fetched,
              right ? "right" : "WRONG", status);
  return finished == CL_SUCCESS && fetched == CL_SUCCESS && status == CL_COMPLETE && right;
}

bool after_fork(const std::string& after, bool child_works) {
  platforms();
  if (after == "device") first_device();
  if (after == "kernel" && !work()) return false;
  alarm(0);  // The child keeps its own time.
  std::printf("child: ");
  const pid_t child = fork();
  if (child == 0) {
    enter("exit");
    if (!child_works) std::exit(EXIT_SUCCESS);
    const unsigned limit_s = after == "kernel" ? call_limit_s : compile_limit_s;
    _exit(work(first_device(), limit_s) ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) stop("no child");
  std::printf("wait status %#x; parent: ", static_cast<unsigned>(status));
  return work() && status == 0;
}

bool start_at_once() {
  std::barrier together(thread_count);
  in_threads([&](size_t) {
    together.arrive_and_wait();
    make_buffer(make_context(first_device()));
  });
  return true;
}

bool wait_on_each_other() {
  constexpr cl_uint rounds = 200;
  static std::atomic<unsigned> callbacks = 0;
  const auto count = [](cl_event, cl_int, void*) { ++callbacks; };
  auto* device = first_device();
  auto* context = make_context(device);
  const Job first(device, context);
  first.run();
  std::array<std::vector<cl_event>, thread_count> gates;
  std::atomic<unsigned> wrong = 0;
  std::atomic<unsigned> unfailed = 0;
  std::barrier together(thread_count);
  in_threads([&](size_t me) {
    const Job job(device, context, first.program);
    // Waits for a launch behind two user events, which the two threads before this one set.
    const auto succeeds = [&](cl_int first_status) {
      gates[me] = {create(clCreateUserEvent, context), create(clCreateUserEvent, context)};
      cl_event done = nullptr;
      check(job.launch(1, &done, gates[me]));
      if (first_status == CL_COMPLETE) check(clSetEventCallback(done, CL_COMPLETE, count, nullptr));
      together.arrive_and_wait();
      check(clSetUserEventStatus(gates[(me + 1) % thread_count][0], first_status));
      check(clSetUserEventStatus(gates[(me + 2) % thread_count][1], CL_COMPLETE));
      clWaitForEvents(1, &done);
      const cl_int status = status_of(done);
      together.arrive_and_wait();
      for (auto* event : {gates[me][0], gates[me][1], done}) check(clReleaseEvent(event));
      return status >= CL_COMPLETE;
    };
    for (cl_uint round = 1; round <= rounds; ++round) {
      enter("an ordinary round");
      Data data{};
      if (!succeeds(CL_COMPLETE) || job.read(data) != CL_SUCCESS || !is_after(data, round)) ++wrong;
    }
    together.arrive_and_wait();
    enter("the round with a failed event");
    if (succeeds(-1)) ++unfailed;
  });
  enter("the wait for callbacks");
  while (callbacks < rounds * thread_count) usleep(1000);
  std::printf("callbacks=%u wrong=%u not failed with their event=%u; ", callbacks.load(), wrong.load(),
              unfailed.load());
  return callbacks == rounds * thread_count && wrong == 0 && unfailed == 0;
}

[[noreturn]] void exit_during(const std::string& during, unsigned delay_us, unsigned linger_ms) {
  // Registered first, so it runs after the driver's destructors, as a host's slow clean-up would.
  static const std::chrono::milliseconds linger(linger_ms);
  std::atexit([] { std::this_thread::sleep_for(linger); });
  auto* device = first_device();
  auto* context = make_context(device);
  if (during == "build") {
    std::thread(make_program, context).detach();
  } else {
    const Job job(device, context);
    if (during != "first-launch") job.run();
    if (during != "idle") check(job.launch(during == "kernel" ? 500'000 : 1));
    check(clFlush(job.queue));
  }
  std::this_thread::sleep_for(std::chrono::microseconds(delay_us));
  std::puts("calling exit");
  enter("exit", call_limit_s + ((linger_ms + 999) / 1000));
  std::exit(EXIT_SUCCESS);
}

bool own_handler_runs(int number) {
  struct sigaction action{};
  action.sa_handler = [](int) {
    constexpr std::string_view text = "the handler ran\n";
    _exit(write(STDOUT_FILENO, text.data(), text.size()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
  };
  if (number == SIGALRM || sigaction(number, &action, nullptr) != 0) stop("unusable signal");
  if (!work()) return false;
  enter("raise");
  if (number == SIGABRT) std::abort();
  std::raise(number);
  std::printf("the handler did not run; ");
  return false;
}

// The division is a child's, so that its death is this program's success.
bool division_stops() {
  alarm(0);
  const pid_t child = fork();
  if (child == 0) {
    if (!work()) _exit(EXIT_FAILURE);
    enter("the division");
    static const volatile int dividend = 7;
    static const volatile int zero = 0;
    std::printf("7 / 0 = %d; ", dividend / zero);
    _exit(EXIT_FAILURE);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGFPE;
}

// Heap and resident bytes.
std::array<double, 2> memory() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  const auto heap = mallinfo2();
  return {static_cast<double>(heap.uordblks + heap.hblkhd), pages * getpagesize()};
}

std::vector<GroupShape> small_shapes() {
  std::vector<GroupShape> shapes;
  for (size_t z = 1; z <= 64; ++z)
    for (size_t y = 1; y * z <= items; ++y)
      for (size_t x = 1; x * y * z <= items; ++x) shapes.push_back({x, y, z});
  return shapes;
}

bool soak(const std::string& what, unsigned cycles) {
  constexpr double leak_bytes = 16;  // A cycle; less than the smallest block of malloc.
  const auto shapes = small_shapes();
  if (cycles < 2 || (what == "shape" && cycles > shapes.size())) stop("unusable number of cycles");
  auto* device = first_device();
  auto* context = make_context(device);
  Job job(device, context);
  const unsigned half = cycles / 2;
  auto before = memory();
  for (unsigned cycle = 0; cycle < cycles; ++cycle) {
    if (cycle == half) before = memory();
    if (what == "context") {
      check(clReleaseContext(make_context(device)));
      continue;
    }
    if (what == "program" || what == "kernel") {
      check(clReleaseKernel(job.kernel));
      if (what == "program") check(clReleaseProgram(std::exchange(job.program, make_program(context))));
      job.kernel = create(clCreateKernel, job.program, "advance");
    }
    if (what == "buffer") check(clReleaseMemObject(std::exchange(job.buffer, make_buffer(context))));
    cl_event done = nullptr;
    job.run(what == "event" ? &done : nullptr, what == "shape" ? shapes[cycle] : GroupShape{items, 1, 1});
    if (done != nullptr) check(clReleaseEvent(done));
  }
  const auto after = memory();
  const double heap = (after[0] - before[0]) / (cycles - half);
  std::printf("bytes a cycle: heap=%.1f resident=%.1f; ", heap, (after[1] - before[1]) / (cycles - half));
  return heap < leak_bytes;
}

bool every_platform_twice() {
  bool well = true;
  for (int pass = 0; pass < 2; ++pass)
    for (auto* platform : platforms()) well = work(first_device(platform)) && well;
  std::printf("platforms=%zu; ", platforms().size());
  return well;
}

bool dispatch(const std::vector<std::string>& words) {
  // Whether the arguments fit a pattern such as {"fork", "device|kernel", "#"}: # is a number, * anything.
  const auto is = [&](std::initializer_list<std::string> pattern) {
    return std::ranges::equal(words, pattern, [](const std::string& word, const std::string& choices) {
      if (choices == "#")
        return !word.empty() && word.size() < 10 && word.find_first_not_of("0123456789") == std::string::npos;
      return choices == "*" || ("|" + choices + "|").find("|" + word + "|") != std::string::npos;
    });
  };
  const auto number = [&](size_t index) { return static_cast<unsigned>(std::stoi(words[index])); };
  if (is({"work"})) return work();
  if (is({"fork", "platform|device|kernel", "opencl|exit"}))
    return after_fork(words[1], words[2] == "opencl");
  if (is({"threads"})) return start_at_once();
  if (is({"events"})) return wait_on_each_other();
  if (is({"exit", "build|first-launch|kernel|idle", "#", "#"})) exit_during(words[1], number(2), number(3));
  if (is({"signal", "#"})) return own_handler_runs(std::stoi(words[1]));
  if (is({"divide"})) return division_stops();
  if (is({"soak", "context|program|kernel|shape|buffer|event", "#"})) return soak(words[1], number(2));
  if (is({"both"})) return every_platform_twice();
  if (is({"beside", "*"})) {
    if (dlopen(words[1].c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr) stop(dlerror());
    return work();
  }
  std::fputs(usage, stderr);
  std::exit(2);
}

}  // namespace

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IONBF,
               0);  // What was printed survives a crash, and a fork does not repeat it.
  struct sigaction action{};
  action.sa_handler = [](int) { stop("hang"); };
  sigaction(SIGALRM, &action, nullptr);
  enter("start", compile_limit_s);
  const bool well = dispatch({argv + 1, argv + argc});
  std::puts(well ? "ok" : "FAILED");
  enter("exit");
  return well ? EXIT_SUCCESS : EXIT_FAILURE;
}
