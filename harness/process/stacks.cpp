#include "harness/process/stacks.hpp"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>

#include "harness/os/interrupts.hpp"
#include "harness/os/posix.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

constexpr int most_frames = 64;

// Filled thread by thread, so that a thread that will not stop does not lose the others' stacks.
struct StackText {
  std::mutex mutex;
  std::string text;
  bool complete = false;

  void add(const std::string& more) {
    const std::scoped_lock lock(mutex);
    text += more;
  }
};

struct StackWalk {
  int pid = 0;
  StackText* stacks = nullptr;
  int frames = 0;
};

std::string demangled(const char* symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), &std::free);
  return name && std::string_view(symbol).starts_with("_Z") ? name.get() : symbol;
}

// The offset in the library lets a vendor find the place with symbols that were never shipped.
std::string describe(Dwfl_Module* module, Dwarf_Addr address) {
  if (module == nullptr) return fmt::format("?? ({:#x})", address);
  Dwarf_Addr base = 0;
  const char* file = dwfl_module_info(module, nullptr, &base, nullptr, nullptr, nullptr, nullptr, nullptr);
  const char* symbol = dwfl_module_addrname(module, address);
  return fmt::format("{} ({}+{:#x})", symbol != nullptr ? demangled(symbol) : "??",
                     fs::path(file != nullptr ? file : "").filename().string(), address - base);
}

int add_frame(Dwfl_Frame* frame, void* data) {
  auto& walk = *static_cast<StackWalk*>(data);
  Dwarf_Addr address = 0;
  bool is_top = false;
  if (!dwfl_frame_pc(frame, &address, &is_top)) return DWARF_CB_ABORT;
  // A return address belongs to the instruction after the call.
  if (!is_top) --address;
  Dwfl_Module* module = dwfl_addrmodule(dwfl_thread_dwfl(dwfl_frame_thread(frame)), address);
  walk.stacks->add(fmt::format("  #{:<2} {}\n", walk.frames, describe(module, address)));
  return ++walk.frames < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

int add_thread(Dwfl_Thread* thread, void* data) {
  auto& walk = *static_cast<StackWalk*>(data);
  const int id = dwfl_thread_tid(thread);
  const auto fact = [&](const char* file) {
    return std::string(trim(read_file(fmt::format("/proc/{}/task/{}/{}", walk.pid, id, file)).value_or("")));
  };
  const std::string channel = fact("wchan");
  walk.stacks->add(fmt::format("Thread {} \"{}\"{}\n", id, fact("comm"),
                               channel.size() > 1 ? ", in the kernel's " + channel : ""));
  walk.frames = 0;
  dwfl_thread_getframes(thread, add_frame, data);
  if (walk.frames == 0) {
    walk.stacks->add(fmt::format("  no stack: ptrace failed or is denied ({})\n", dwfl_errmsg(-1)));
  }
  return DWARF_CB_OK;
}

void walk_threads(int pid, StackText& stacks) {
  // By build-id only. The standard search would ask debuginfod servers on the network.
  static const Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf,
                                        .find_debuginfo = dwfl_build_id_find_debuginfo};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&callbacks), &dwfl_end);
  int error = dwfl_linux_proc_report(session.get(), pid);
  if (error == 0) error = dwfl_report_end(session.get(), nullptr, nullptr);
  if (error == 0) error = dwfl_linux_proc_attach(session.get(), pid, false);
  StackWalk walk{pid, &stacks};
  if (error == 0) error = dwfl_getthreads(session.get(), add_thread, &walk);
  if (error != 0) {
    stacks.add(fmt::format("No stacks: ptrace failed or is denied ({})\n",
                           error > 0 ? std::strerror(error) : dwfl_errmsg(-1)));
  }
}

}  // namespace

std::string stacks_of(int pid) {
  // On a thread of its own, because stopping a thread that is stuck in the kernel never returns.
  const auto stacks = std::make_shared<StackText>();
  std::thread([pid, stacks] {
    walk_threads(pid, *stacks);
    const std::scoped_lock lock(stacks->mutex);
    stacks->complete = true;
  }).detach();

  const Time deadline = Clock::now() + std::chrono::seconds(10);
  while (true) {
    sleep_for(std::chrono::milliseconds(10));
    const std::scoped_lock lock(stacks->mutex);
    if (stacks->complete) return stacks->text;
    if (Clock::now() >= deadline) return stacks->text + "  no more stacks: this thread would not stop\n";
  }
}

}  // namespace clrig
