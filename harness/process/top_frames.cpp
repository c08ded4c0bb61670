#include "harness/process/top_frames.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "harness/util/words.hpp"

namespace clrig {
namespace {

constexpr std::size_t frames_in_signature = 3;
constexpr std::size_t longest_frame_name = 48;
// A function that is on a stack this often is taken to have overflowed it.
constexpr int recursion_depth = 8;

// Every abort and exit passes through these, and the processor decides which of their functions copies
// memory. AddressSanitizer stands in for many of the C library's.
bool is_runtime(const StackFrame& frame) {
  return starts_with_any(frame.file, std::array{"libc.so", "libc-", "libpthread", "libstdc++", "libgcc_s",
                                                "ld-linux", "[vdso", "libasan"});
}

bool is_loader_or_layer(const StackFrame& frame) {
  return starts_with_any(frame.file, std::array{"libOpenCL.so", "libclrig-layer"});
}

// False for a program, and for a compiled kernel.
bool is_library(const StackFrame& frame) {
  return frame.file.starts_with("lib");
}

// The OpenCL call that a function implements, if its name shows one. pocl puts "PO" before the call's name.
std::optional<std::string> call_of(const StackFrame& frame) {
  const std::string name = frame.function.substr(frame.function.starts_with("PO") ? 2 : 0);
  const bool is_call = name.size() > 2 && name.starts_with("cl") && name[2] >= 'A' && name[2] <= 'Z';
  return is_call && is_library(frame) ? std::optional(name.substr(0, name.find_first_of("(.@")))
                                      : std::nullopt;
}

// "llvm.Value.getName" for a function, without what differs between builds: arguments, template arguments and
// suffixes such as ".cold". "libLLVM" for a frame with no symbol.
std::string name_of_frame(const StackFrame& frame) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string function = frame.function;
  for (auto at = function.find(anonymous); at != std::string::npos; at = function.find(anonymous))
    function.erase(at, anonymous.size());
  std::string name;
  int depth = 0;
  for (const char letter : function.substr(0, function.find_first_of("(.@"))) {
    depth += letter == '<' ? 1 : 0;
    if (depth == 0 && letter == ' ') name.clear();
    if (depth == 0 && letter == ':' && !name.ends_with('.')) name += '.';
    if (depth == 0 && (is_ascii_alphanumeric(letter) || letter == '_')) name += letter;
    depth -= letter == '>' ? 1 : 0;
  }
  if (name.empty()) {
    // Other files with no symbols are compiled kernels, whose names may be random.
    name = is_library(frame) ? frame.file.substr(0, frame.file.find('.')) : "unknown";
    name.erase(name.find_last_not_of("0123456789-") + 1);
  }
  return name.substr(0, longest_frame_name);
}

// The first of the functions that call one another without end, by name. The frames above those depend on
// where the stack happened to run out.
std::optional<std::string> recursion_in(std::span<const StackFrame> frames) {
  std::map<std::pair<std::string, std::uint64_t>, int> counts;
  for (const StackFrame& frame : frames) ++counts[{name_of_frame(frame), frame.offset}];
  const auto repeated =
      std::ranges::find_if(counts, [](const auto& one) { return one.second >= recursion_depth; });
  return repeated == counts.end() ? std::nullopt : std::optional(repeated->first.first);
}

}  // namespace

std::vector<std::string> top_frames(const ProcessCrash& crash) {
  const auto& all = crash.stack.frames;
  // A handler that raises the signal again has its own frames above the fault's.
  const auto interrupted = std::ranges::find(all.rbegin(), all.rend(), true, &StackFrame::is_interrupted);
  if (interrupted == all.rend()) return {};
  std::vector<StackFrame> frames(std::prev(interrupted.base()), all.end());
  std::erase_if(frames, is_runtime);
  // Who called the driver, or which of its threads ran the kernel, is no part of the fault.
  const auto is_caller = [&](const StackFrame& frame) {
    return is_loader_or_layer(frame) || is_library(frame) != is_library(frames[0]);
  };
  frames.erase(std::ranges::find_if(frames, is_caller), frames.end());

  std::vector<std::string> names;
  if (const auto recursion = all.size() == most_stack_frames ? recursion_in(frames) : std::nullopt) {
    names = {"recursion", *recursion};
  } else {
    for (const StackFrame& frame : frames) {
      if (names.size() < frames_in_signature) add_once(names, call_of(frame).value_or(name_of_frame(frame)));
    }
  }
  if (names.empty()) return names;
  // The stack is asked first, since no slot shows a call that a library makes, or one without clrig's layer.
  const auto entry = std::ranges::find_if(all.rbegin(), all.rend(),
                                          [](const StackFrame& frame) { return call_of(frame).has_value(); });
  if (const auto call = entry != all.rend() ? call_of(*entry) : crash.call) add_once(names, *call);
  return names;
}

}  // namespace clrig
