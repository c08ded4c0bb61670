#include "benchmarks/replay/layouts.hpp"

#include <cstring>

#include "benchmarks/replay/prepared_launch.hpp"
#include "harness/util/words.hpp"

namespace clrig::replay {
namespace {

// A larger type has no known layout.
constexpr std::size_t largest_type = 512;
// For each type, the kernel writes its size and its two samples.
constexpr std::size_t bytes_per_type = sizeof(std::uint32_t) + (2 * largest_type);

bool may_be_user_type(const std::string& type) {
  return !type.empty() && type != "void" && type != "sampler_t" && !type.starts_with("image") &&
         !trace::layout_of_builtin(type) && std::ranges::all_of(type, [](char letter) {
           return is_ascii_alphanumeric(letter) || letter == '_' || letter == ' ';
         });
}

// C gives a flat list of initializers to the scalars of nested structs, arrays and vectors in turn, and
// ignores those that are left over. So no member has to be named.
std::string layout_kernel(const Words& types) {
  const std::string ones = join(Words(largest_type, "1"), ",");
  const std::string minus_ones = join(Words(largest_type, "-1"), ",");
  std::string constants;
  std::string copies;
  for (std::size_t i = 0; i < types.size(); ++i) {
    constants += fmt::format("\n__constant struct {{ {} value; }} clrig_samples{}[2] = {{{{{}}}, {{{}}}}};",
                             types[i], i, ones, minus_ones);
    copies += fmt::format(
        "size = sizeof clrig_samples{0}[0]; *(__global uint*)(out + {1}) = size;"
        "for (uint i = 0; size <= {2} && i < 2 * size; ++i) out[{1} + 4 + i] = ((__constant "
        "uchar*)clrig_samples{0})[i];",
        i, i * bytes_per_type, largest_type);
  }
  return fmt::format("{}\n__kernel void clrig_layouts(__global uchar* out) {{ uint size; {} }}\n", constants,
                     copies);
}

}  // namespace

void LayoutFinder::ask_compiler(const trace::ChunkId& program, const Words& types) {
  for (const std::string& type : types) known_[{program, type}];
  cl_program built = replayer_->edited_program(program, {.epilogue = layout_kernel(types)});
  if (built == nullptr) {
    // One type may have spoilt the build for all.
    for (std::size_t i = 0; types.size() > 1 && i < types.size(); ++i) ask_compiler(program, {types[i]});
    return;
  }
  const std::string zeros(types.size() * bytes_per_type, '\0');
  const trace::TracedLaunch launch{.kernel = "clrig_layouts",
                                   .global = {1},
                                   .arguments = {{.kind = trace::ArgumentKind::memory, .size = zeros.size()}},
                                   .memories = {{.access = CL_MEM_READ_WRITE, .before = {zeros.size()}}}};
  const std::string answers = PreparedLaunch(*replayer_, launch, built).run({zeros}).at(0);
  // The samples show only a union's first member, and the rest would pass for padding.
  const bool may_have_union =
      contains(trace::all_source_of(replayer_->store().program(program), replayer_->store()), "union");
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::string_view answer = std::string_view(answers).substr(i * bytes_per_type);
    std::uint32_t size = 0;
    std::memcpy(&size, answer.data(), sizeof size);
    if (size == 0 || size > largest_type) continue;
    auto layout =
        trace::layout_of_samples(answer.substr(sizeof size, size), answer.substr(sizeof size + size, size));
    if (!layout.has_padding() || (!layout.lanes.empty() && !may_have_union))
      known_[{program, types[i]}] = std::move(layout);
  }
}

std::optional<trace::ElementLayout> LayoutFinder::of_argument(const trace::TracedLaunch& launch,
                                                              std::size_t position) {
  const std::string& type = launch.arguments[position].type;
  if (!may_be_user_type(type)) return trace::layout_of_builtin(type);
  Words unknown;
  for (const trace::TracedArgument& argument : launch.arguments) {
    if (may_be_user_type(argument.type) && !known_.contains({launch.program, argument.type}))
      add_once(unknown, argument.type);
  }
  if (!unknown.empty()) ask_compiler(launch.program, unknown);
  return known_.at({launch.program, type});
}

trace::ElementLayout LayoutFinder::of_memory(const trace::TracedLaunch& launch, std::size_t memory,
                                             std::string_view bytes) {
  if (const auto& image = launch.memories[memory].image)
    return trace::layout_of_image(*image).value_or(trace::ElementLayout{});
  const auto declared = of_argument(launch, launch.argument_of(memory));
  // Kernels often take a pointer to bytes, and cast it.
  if (declared && declared->size > 1 && bytes.size() >= declared->size) return *declared;
  const std::string source =
      trace::all_source_of(replayer_->store().program(launch.program), replayer_->store());
  const bool may_have_floats = source.empty() || contains(source, "float") || contains(source, "double");
  const auto guessed = may_have_floats ? trace::guess_floating_layout(bytes) : std::nullopt;
  return guessed.value_or(declared && declared->size == 1 ? *declared : trace::ElementLayout{});
}

}  // namespace clrig::replay
