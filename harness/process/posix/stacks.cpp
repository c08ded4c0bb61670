#include "harness/process/stacks.hpp"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "harness/os/system.hpp"
#include "harness/util/text.hpp"

namespace clrig {
namespace {

struct StackWalk {
  int pid = 0;
  StackText* stacks = nullptr;
};

using DwflSession = std::unique_ptr<Dwfl, decltype(&dwfl_end)>;

std::string demangled(const char* symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), &std::free);
  return name && std::string_view(symbol).starts_with("_Z") ? name.get() : symbol;
}

StackFrame frame_at(Dwfl_Module* module, Dwarf_Addr address) {
  if (module == nullptr) return {.offset = address};
  Dwarf_Addr base = 0;
  const char* file = dwfl_module_info(module, nullptr, &base, nullptr, nullptr, nullptr, nullptr, nullptr);
  const char* symbol = dwfl_module_addrname(module, address);
  std::string name = fs::path(file != nullptr ? file : "").filename();
  // Drivers delete a compiled kernel's file once it is loaded.
  name.erase(std::min(name.find(" (deleted)"), name.size()));
  return {symbol != nullptr ? demangled(symbol) : "", std::move(name), address - base};
}

int add_frame(Dwfl_Frame* frame, void* data) {
  auto& frames = *static_cast<std::vector<StackFrame>*>(data);
  Dwarf_Addr address = 0;
  bool is_interrupted = false;
  if (!dwfl_frame_pc(frame, &address, &is_interrupted)) return DWARF_CB_ABORT;
  // A return address belongs to the instruction after the call.
  if (!is_interrupted) --address;
  frames.push_back(frame_at(dwfl_addrmodule(dwfl_thread_dwfl(dwfl_frame_thread(frame)), address), address));
  frames.back().is_interrupted = is_interrupted;
  return frames.size() < most_stack_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

std::string thread_heading(int pid, int thread) {
  const auto fact = [&](const char* file) {
    return std::string(trim(read_file(fmt::format("/proc/{}/task/{}/{}", pid, thread, file)).value_or("")));
  };
  const std::string channel = fact("wchan");
  const bool is_waiting = channel.size() > 1 && channel != "ptrace_stop";
  return fmt::format("Thread {} \"{}\"{}\n", thread, fact("comm"),
                     is_waiting ? ", in the kernel's " + channel : "");
}

std::string frames_or_reason(const std::vector<StackFrame>& frames) {
  return frames.empty() ? fmt::format("  no stack: ptrace failed or is denied ({})\n", dwfl_errmsg(-1))
                        : frames_text(frames);
}

int add_thread(Dwfl_Thread* thread, void* data) {
  const auto& walk = *static_cast<StackWalk*>(data);
  walk.stacks->add(thread_heading(walk.pid, dwfl_thread_tid(thread)));
  std::vector<StackFrame> frames;
  dwfl_thread_getframes(thread, add_frame, &frames);
  walk.stacks->add(frames_or_reason(frames));
  return DWARF_CB_OK;
}

// Sets `error` to 0, an errno, or -1 for libdw's own error.
DwflSession attach_to(int pid, bool is_stopped, int& error) {
  // By build-id only. The standard search would ask debuginfod servers on the network.
  static const Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf,
                                        .find_debuginfo = dwfl_build_id_find_debuginfo};
  DwflSession session(dwfl_begin(&callbacks), &dwfl_end);
  error = dwfl_linux_proc_report(session.get(), pid);
  if (error == 0) error = dwfl_report_end(session.get(), nullptr, nullptr);
  if (error == 0) error = dwfl_linux_proc_attach(session.get(), pid, is_stopped);
  return session;
}

}  // namespace

void walk_threads(int pid, StackText& stacks) {
  int error = 0;
  const DwflSession session = attach_to(pid, false, error);
  StackWalk walk{pid, &stacks};
  if (error == 0) error = dwfl_getthreads(session.get(), add_thread, &walk);
  if (error != 0) {
    stacks.add(fmt::format("No stacks: ptrace failed or is denied ({})\n",
                           error > 0 ? std::strerror(error) : dwfl_errmsg(-1)));
  }
}

ThreadStack stack_of_stopped_thread(int thread) {
  int error = 0;
  const DwflSession session = attach_to(thread, true, error);
  ThreadStack stack;
  if (error == 0) dwfl_getthread_frames(session.get(), thread, add_frame, &stack.frames);
  stack.text = thread_heading(thread, thread) + frames_or_reason(stack.frames);
  return stack;
}

}  // namespace clrig
