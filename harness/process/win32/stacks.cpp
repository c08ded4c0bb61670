#include "harness/process/stacks.hpp"

#include <fmt/format.h>

#include <array>

#include "harness/os/processes.hpp"
#include "harness/os/win32/handles.hpp"

// After windows.h.
#include <dbghelp.h>

namespace clrig {
namespace {

using namespace win32;

StackFrame frame_at(HANDLE process, DWORD64 address) {
  IMAGEHLP_MODULEW64 module{sizeof(IMAGEHLP_MODULEW64)};
  if (::SymGetModuleInfoW64(process, address, &module) == 0) return {.offset = address};
  SYMBOL_INFO_PACKAGE symbol{};
  symbol.si.SizeOfStruct = sizeof symbol.si;
  symbol.si.MaxNameLen = MAX_SYM_NAME;
  // Of a DLL without symbols, DbgHelp gives the nearest export before the address, which may be another
  // function.
  DWORD64 distance = 0;
  constexpr DWORD64 longest_export = 512;
  const bool is_named = ::SymFromAddr(process, address, &distance, &symbol.si) != 0 &&
                        distance < std::max<DWORD64>(symbol.si.Size, longest_export);
  return {is_named ? static_cast<const char*>(symbol.si.Name) : "",
          fs::path(std::data(module.ImageName)).filename().string(), address - module.BaseOfImage};
}

std::vector<StackFrame> frames_of(HANDLE process, int id) {
  std::vector<StackFrame> frames;
  const Descriptor thread = owned(::OpenThread(
      THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION, FALSE, static_cast<DWORD>(id)));
  if (!thread || ::SuspendThread(handle_of(thread)) == MAXDWORD) return frames;
  CONTEXT context{};
  context.ContextFlags = CONTEXT_FULL;
  if (::GetThreadContext(handle_of(thread), &context) != 0) {
    STACKFRAME64 frame{};
    frame.AddrPC = {context.Rip, 0, AddrModeFlat};
    frame.AddrFrame = {context.Rbp, 0, AddrModeFlat};
    frame.AddrStack = {context.Rsp, 0, AddrModeFlat};
    while (frames.size() < most_stack_frames &&
           ::StackWalk64(IMAGE_FILE_MACHINE_AMD64, process, handle_of(thread), &frame, &context, nullptr,
                         ::SymFunctionTableAccess64, ::SymGetModuleBase64, nullptr) != 0 &&
           frame.AddrPC.Offset != 0) {
      // A return address belongs to the instruction after the call.
      frames.push_back(frame_at(process, frame.AddrPC.Offset - (frames.empty() ? 0 : 1)));
    }
  }
  ::ResumeThread(handle_of(thread));
  return frames;
}

}  // namespace

void walk_threads(int pid, StackText& stacks) {
  // DbgHelp is for one thread at a time.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  enable_debug_privilege();
  const Descriptor process = open_process(pid, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ);
  ::SymSetOptions(SYMOPT_DEFERRED_LOADS | SYMOPT_UNDNAME | SYMOPT_NO_PROMPTS | SYMOPT_FAIL_CRITICAL_ERRORS);
  // With no search path of its own, it would use the user's, which may name symbol servers on the network.
  if (!process || ::SymInitializeW(handle_of(process), L"", TRUE) == 0) {
    stacks.add(fmt::format("No stacks: the process cannot be read ({})\n", error_text(::GetLastError())));
    return;
  }
  for (const int thread : threads_of(pid)) {
    const auto frames = frames_of(handle_of(process), thread);
    stacks.add(fmt::format("Thread {}\n{}", thread,
                           frames.empty() ? "  no stack: the thread cannot be read\n" : frames_text(frames)));
  }
  ::SymCleanup(handle_of(process));
}

}  // namespace clrig
