// What a trace holds. Each launch stands alone: it has its program, its arguments, and the memory that it can
// reach as that was before and after. docs/traces.md describes the format.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/util/enum_names.hpp"

namespace clrig::trace {

// The limits of a trace. Recording leaves out what exceeds them, and reading refuses it.
inline constexpr std::uint64_t most_launch_bytes = std::uint64_t{2} << 30U;
inline constexpr std::uint64_t most_program_bytes = std::uint64_t{64} << 20U;
inline constexpr std::size_t most_recorded_launches = 100'000;

// The XXH3 128-bit hash of a chunk of bytes, in hexadecimal.
using ChunkId = std::string;

// Bytes that are kept in a ChunkStore.
struct Content {
  std::uint64_t size = 0;
  std::vector<ChunkId> chunks;

  bool operator==(const Content&) const = default;
  static void fields(auto& self, auto&& field) {
    field("size", self.size);
    field("chunks", self.chunks);
  }
};

enum class UnitKind : std::uint8_t { source, il, binary };
constexpr auto names_of(UnitKind /*tag*/) {
  return std::array{"source", "il", "binary"};
}

// What one clBuildProgram or clCompileProgram was given.
struct CompilationUnit {
  UnitKind kind = UnitKind::source;
  Content text;
  std::string options;

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("text", self.text);
    field("options", self.options);
  }
};

struct TracedProgram {
  std::vector<CompilationUnit> units;
  // Present if the units are compiled and then linked. Otherwise there is one, and it is built.
  std::optional<std::string> link_options;
  // By file name. All lie in `header_folder`, and the sources and options have been rewritten to match.
  std::map<std::string, Content> headers;

  static void fields(auto& self, auto&& field) {
    field("units", self.units);
    field("link_options", self.link_options);
    field("headers", self.headers);
  }
};

inline constexpr const char* header_folder = "include";
// Recording adds this to a source's options, so that the driver keeps the names and types of arguments. The
// trace does not have it.
inline constexpr const char* argument_info_option = " -cl-kernel-arg-info";

// The values are OpenCL's own constants.
struct ImageShape {
  std::uint32_t type = 0;
  std::uint32_t channel_order = 0;
  std::uint32_t channel_type = 0;
  // The whole image, as the `region` of clEnqueueReadImage.
  std::vector<std::size_t> region;

  static void fields(auto& self, auto&& field) {
    field("type", self.type);
    field("channel_order", self.channel_order);
    field("channel_type", self.channel_type);
    field("region", self.region);
  }
};

// New buffers and images are filled with this while a program is recorded, which shows what it never wrote.
// It is nearly zero as a float or a double.
inline constexpr std::uint32_t unwritten_word = 0x005a17c3;

// A buffer, an image or an SVM allocation. Arguments that overlap share one.
struct TracedMemory {
  bool is_svm = false;
  std::optional<ImageShape> image;
  // CL_MEM_READ_WRITE, CL_MEM_READ_ONLY or CL_MEM_WRITE_ONLY.
  std::uint64_t access = 0;
  Content before;
  // Absent if the launch never ended.
  std::optional<Content> after;

  [[nodiscard]] bool is_changed() const { return after != before; }
  static void fields(auto& self, auto&& field) {
    field("svm", self.is_svm);
    field("image", self.image);
    field("access", self.access);
    field("before", self.before);
    field("after", self.after);
  }
};

enum class ArgumentKind : std::uint8_t { value, local, memory, sampler };
constexpr auto names_of(ArgumentKind /*tag*/) {
  return std::array{"value", "local", "memory", "sampler"};
}

struct SamplerSettings {
  bool has_normalized_coordinates = false;
  std::uint32_t addressing = 0;
  std::uint32_t filter = 0;

  static void fields(auto& self, auto&& field) {
    field("normalized", self.has_normalized_coordinates);
    field("addressing", self.addressing);
    field("filter", self.filter);
  }
};

struct TracedArgument {
  ArgumentKind kind = ArgumentKind::value;
  // From clGetKernelArgInfo, without the type's asterisk. Empty if the driver does not tell.
  std::string name;
  std::string type;
  // A value's bytes. A null pointer is a value too.
  std::vector<std::uint8_t> value;
  // The bytes of local memory, or of the part of `memory` that begins at `offset`.
  std::size_t size = 0;
  std::size_t memory = 0;
  std::size_t offset = 0;
  std::optional<SamplerSettings> sampler;

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("name", self.name);
    field("type", self.type);
    field("value", self.value);
    field("size", self.size);
    field("memory", self.memory);
    field("offset", self.offset);
    field("sampler", self.sampler);
  }
};

struct TracedLaunch {
  // The chunk that has the TracedProgram.
  ChunkId program;
  // Empty for a program that was built and never launched. Replaying that only builds it.
  std::string kernel;
  // `offset` and `local` are empty if the program gave none.
  std::vector<std::size_t> offset;
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  std::vector<TracedArgument> arguments;
  std::vector<TracedMemory> memories;

  // The position of the first argument that points into that memory.
  [[nodiscard]] std::size_t argument_of(std::size_t memory) const {
    const auto points_there = [&](const TracedArgument& one) {
      return one.kind == ArgumentKind::memory && one.memory == memory;
    };
    return static_cast<std::size_t>(std::ranges::find_if(arguments, points_there) - arguments.begin());
  }
  [[nodiscard]] bool has_results() const {
    return std::ranges::all_of(memories, [](const TracedMemory& one) { return one.after.has_value(); });
  }

  static void fields(auto& self, auto&& field) {
    field("program", self.program);
    field("kernel", self.kernel);
    field("offset", self.offset);
    field("global", self.global);
    field("local", self.local);
    field("arguments", self.arguments);
    field("memories", self.memories);
  }
};

// A kernel of one program.
struct TracedKernel {
  ChunkId program;
  std::string name;
  // All of them, whether recorded or not.
  std::uint64_t launches = 0;
  // The arguments whose results differed by more than rounding between replays on the recording driver.
  std::vector<std::size_t> varying_arguments;
  // The arguments whose results depend on memory that the program never wrote.
  std::vector<std::size_t> unwritten_dependent_arguments;

  static void fields(auto& self, auto&& field) {
    field("program", self.program);
    field("name", self.name);
    field("launches", self.launches);
    field("varying_arguments", self.varying_arguments);
    field("unwritten_dependent_arguments", self.unwritten_dependent_arguments);
  }
};

struct IndexEntry {
  // How many launches all the program's threads and processes had made before it.
  std::uint64_t number = 0;
  // A position in TraceIndex::kernels.
  std::size_t kernel = 0;
  // The chunk that has the TracedLaunch.
  ChunkId launch;
  // Its work sizes, as text.
  std::string shape;
  // Its time in replays on the recording driver. The first launch of each shape has several.
  std::vector<double> seconds;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    field("kernel", self.kernel);
    field("launch", self.launch);
    field("shape", self.shape);
    field("seconds", self.seconds);
  }
};

// Launches of one kernel that could not be recorded, replayed or judged, for one reason.
struct Omission {
  std::string kernel;
  std::string reason;
  std::uint64_t launches = 0;

  static void fields(auto& self, auto&& field) {
    field("kernel", self.kernel);
    field("reason", self.reason);
    field("launches", self.launches);
  }
};

inline void add_omission(std::vector<Omission>& all, const std::string& kernel, const std::string& reason) {
  auto same = std::ranges::find_if(
      all, [&](const Omission& one) { return one.kernel == kernel && one.reason == reason; });
  if (same == all.end()) same = all.insert(same, {kernel, reason});
  ++same->launches;
}

// The properties of a device on which a correct kernel's results may depend.
struct DeviceTraits {
  std::string vendor;
  std::vector<std::string> extensions;
  std::string type;

  [[nodiscard]] bool is_same_kind_as(const DeviceTraits& other) const {
    return vendor == other.vendor && type == other.type;
  }
  static void fields(auto& self, auto&& field) {
    field("vendor", self.vendor);
    field("type", self.type);
    field("extensions", self.extensions);
  }
};

// A driver and a device that launches ran on.
struct TraceOrigin {
  std::string driver;
  std::string version;
  std::string device;
  std::string model;
  bool emulated = false;

  static void fields(auto& self, auto&& field) {
    field("driver", self.driver);
    field("version", self.version);
    field("device", self.device);
    field("model", self.model);
    field("emulated", self.emulated);
  }
};

struct TraceIndex {
  std::string clrig_version;
  // With its secrets masked.
  std::vector<std::string> command;
  TraceOrigin origin;
  DeviceTraits traits;
  // All of the program's, whether recorded or not.
  std::uint64_t launches = 0;
  std::vector<TracedKernel> kernels;
  // In the order of their numbers.
  std::vector<IndexEntry> entries;
  std::vector<Omission> omissions;

  static void fields(auto& self, auto&& field) {
    field("clrig_version", self.clrig_version);
    field("command", self.command);
    field("origin", self.origin);
    field("traits", self.traits);
    field("launches", self.launches);
    field("kernels", self.kernels);
    field("entries", self.entries);
    field("omissions", self.omissions);
  }
};

// "global 1024x8, local 64x1".
std::string shape_of(const TracedLaunch& launch);
// "argument 2 (forces)".
std::string argument_title(const TracedLaunch& launch, std::size_t position);
// The `check` of a failure in that kernel, and so a part of its signature.
std::string kernel_check(const std::string& kernel);

// A trace that is damaged, or that asks for something which clrig would never have recorded.
class BadTrace : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// These throw BadTrace unless the record is consistent, within the limits and safe to replay.
void validate(const TracedProgram& program);
void validate(const TracedLaunch& launch);
void validate(const TraceIndex& index);

// JSON on one line, for the records here and the messages in this folder. Reading throws BadTrace.
template <class Record>
std::string to_json(const Record& record);
template <class Record>
Record from_json(std::string_view text);

}  // namespace clrig::trace
