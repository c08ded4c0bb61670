#include "harness/trace/records.hpp"

#include <cmath>

#include "harness/trace/build_options.hpp"
#include "harness/trace/chunk_store.hpp"
#include "harness/trace/element_layout.hpp"
#include "harness/util/words.hpp"

namespace clrig::trace {
namespace {

constexpr std::size_t most_work_items = std::size_t{1} << 40U;

void require(bool holds, const std::string& problem) {
  if (!holds) throw BadTrace(problem);
}

std::string sizes_text(const std::vector<std::size_t>& sizes) {
  return join(map_to_vector(sizes, [](std::size_t size) { return std::to_string(size); }), "x");
}

// As a double, which cannot overflow.
double product_of(const std::vector<std::size_t>& sizes) {
  double product = 1;
  for (const std::size_t size : sizes) product *= static_cast<double>(size);
  return product;
}

void validate_content(const Content& content, std::uint64_t& room) {
  require(content.size <= room, "it is over the size limit");
  room -= content.size;
  require(content.chunks.size() == (content.size + chunk_bytes - 1) / chunk_bytes,
          "a size does not match its chunks");
}

void validate_options(const std::string& options) {
  if (const auto option = unsafe_option(options))
    throw BadTrace("clrig does not pass the build option " + option->substr(0, 80) + " to a compiler");
}

void validate_sizes(const TracedLaunch& launch) {
  const std::size_t dimensions = launch.global.size();
  require(dimensions >= 1 && dimensions <= 3 && (launch.local.empty() || launch.local.size() == dimensions) &&
              (launch.offset.empty() || launch.offset.size() == dimensions) &&
              product_of(launch.global) <= static_cast<double>(most_work_items) &&
              !contains(launch.local, std::size_t{0}),
          "its work sizes are not valid");
}

void validate_memory(const TracedMemory& memory, std::uint64_t& room) {
  validate_content(memory.before, room);
  require(memory.before.size > 0, "a memory object is empty");
  require(!memory.after || (memory.after->size == memory.before.size &&
                            memory.after->chunks.size() == memory.before.chunks.size()),
          "a memory object changes its size");
  require(memory.access == 1 || memory.access == 2 || memory.access == 4,
          "a memory object has unknown flags");
  if (!memory.image) return;
  const auto layout = layout_of_image(*memory.image);
  require(layout.has_value(), "an image has a format that clrig does not know");
  require(!memory.is_svm && memory.image->region.size() == 3 && is_whole_image(*memory.image) &&
              product_of(memory.image->region) * static_cast<double>(layout.value_or(ElementLayout{}).size) ==
                  static_cast<double>(memory.before.size),
          "an image's size does not match its contents");
}

void validate_argument(const TracedArgument& argument, const TracedLaunch& launch) {
  require(argument.value.size() <= std::size_t{1} << 16U && argument.size <= most_launch_bytes,
          "an argument is too large");
  require(argument.kind != ArgumentKind::sampler || argument.sampler.has_value(),
          "a sampler has no settings");
  if (argument.kind != ArgumentKind::memory) return;
  require(argument.memory < launch.memories.size(), "an argument has no memory object");
  const std::uint64_t size = launch.memories[argument.memory].before.size;
  require(argument.offset <= size && argument.size <= size - argument.offset,
          "an argument lies outside its memory object");
}

}  // namespace

std::string shape_of(const TracedLaunch& launch) {
  return "global " + sizes_text(launch.global) +
         (launch.local.empty() ? "" : ", local " + sizes_text(launch.local));
}

std::string argument_title(const TracedLaunch& launch, std::size_t position) {
  const std::string& name = launch.arguments.at(position).name;
  return "argument " + std::to_string(position) + (name.empty() ? "" : " (" + name + ')');
}

std::string kernel_check(const std::string& kernel) {
  return "kernel:" + plain_file_name(kernel).substr(0, 60);
}

void validate(const TracedProgram& program) {
  require(program.units.size() == 1 || (program.link_options && !program.units.empty()),
          "a program has no source, or several that are not linked");
  std::uint64_t room = most_program_bytes;
  for (const CompilationUnit& unit : program.units) {
    validate_content(unit.text, room);
    validate_options(unit.options);
  }
  validate_options(program.link_options.value_or(""));
  require(program.headers.size() <= 4096, "a program has too many headers");
  for (const auto& [name, text] : program.headers) {
    require(name == plain_file_name(name),
            "the header \"" + name.substr(0, 80) + "\" has no plain file name");
    validate_content(text, room);
  }
}

void validate(const TracedLaunch& launch) {
  if (launch.kernel.empty()) {
    require(launch.arguments.empty() && launch.memories.empty(), "a launch has no kernel");
    return;
  }
  validate_sizes(launch);
  require(launch.arguments.size() <= 4096, "a launch has too many arguments");
  for (const TracedArgument& argument : launch.arguments) validate_argument(argument, launch);
  std::uint64_t room = most_launch_bytes;
  for (std::size_t i = 0; i < launch.memories.size(); ++i) {
    validate_memory(launch.memories[i], room);
    require(launch.argument_of(i) < launch.arguments.size(), "a memory object is no argument");
  }
}

void validate(const TraceIndex& index) {
  require(index.entries.size() <= 2 * most_recorded_launches, "it has too many launches");
  for (const IndexEntry& entry : index.entries) {
    require(entry.kernel < index.kernels.size(), "a launch has no kernel");
    require(std::ranges::all_of(entry.seconds, [](double time) { return time > 0 && std::isfinite(time); }),
            "a launch has an impossible time");
  }
}

}  // namespace clrig::trace
