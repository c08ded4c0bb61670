#include "benchmarks/replay/replayer.hpp"

#include "harness/trace/build_options.hpp"
#include "harness/util/words.hpp"

namespace clrig::replay {
namespace {

// A program that generates its sources may have thousands.
constexpr std::size_t most_programs_kept = 256;

// Launches that follow each other share most of their memory, which is slow to decompress.
constexpr std::size_t most_content_bytes_kept = std::size_t{32} << 20U;

constexpr const char* foreign_binary = "its program was loaded as a binary, which this driver does not take";

bool is_relaxing(const std::string& option) {
  return option == "-cl-fast-relaxed-math" || option == "-cl-unsafe-math-optimizations";
}

std::string edited_options(const std::string& options, const ProgramEdit& edit, bool is_relaxed) {
  if (edit == ProgramEdit{}) return options;
  Words words = trace::split_options(options);
  std::erase(words, "-Werror");
  words.emplace_back("-w");
  if (edit.toggles_relaxed_math) std::erase_if(words, is_relaxing);
  if (edit.toggles_relaxed_math && !is_relaxed) words.emplace_back("-cl-fast-relaxed-math");
  return join(words, " ");
}

void write_headers(const trace::TracedProgram& program, const trace::ChunkStore& store) {
  fs::remove_all(trace::header_folder);
  fs::create_directory(trace::header_folder);
  for (const auto& [name, text] : program.headers)
    write_file(fs::path(trace::header_folder) / name, store.get(text));
}

}  // namespace

bool has_relaxed_math(const trace::TracedProgram& program) {
  return std::ranges::any_of(program.units, [](const trace::CompilationUnit& unit) {
    return std::ranges::any_of(trace::split_options(unit.options), is_relaxing);
  });
}

trace::DeviceTraits traits_of(const FoundDevice& device) {
  const Device described = describe(device);
  Words extensions = split(extensions_of(device), ' ');
  std::erase(extensions, "");
  return {described.vendor, std::move(extensions), described.type};
}

Replayer::Replayer(const FoundDevice& device, trace::ChunkStore store,
                   std::optional<trace::DeviceTraits> other_device, bool adds_argument_info)
    : device_(device),
      session_(device),
      store_(std::move(store)),
      traits_(traits_of(device)),
      other_device_(std::move(other_device)),
      adds_argument_info_(adds_argument_info) {
  const fs::path folder = environment_variable(progress_variable).value_or("") + ".replay";
  fs::create_directory(folder);
  fs::current_path(folder);
  progress().enter(Phase::setup);
}

cl::Handle<cl_program> Replayer::create(const trace::CompilationUnit& unit, const ProgramEdit& edit) const {
  const std::string text = store_.get(unit.text);
  if (unit.kind == trace::UnitKind::source) {
    const std::string whole = edit.prologue + text + edit.epilogue;
    const char* start = whole.c_str();
    return cl::create(CL(clCreateProgramWithSource), session_.context(), 1U, &start, nullptr);
  }
  if (unit.kind == trace::UnitKind::il) {
    std::size_t size = 0;
    cl::attempt(CL(clGetDeviceInfo), device_.handle, cl_device_info{CL_DEVICE_IL_VERSION}, std::size_t{0},
                nullptr, &size);
    if (size <= 1) throw unsupported("its program is SPIR-V, which this device does not take");
    return cl::create(CL(clCreateProgramWithIL), session_.context(), text.data(), text.size());
  }
  const auto* start = reinterpret_cast<const unsigned char*>(text.data());
  const std::size_t size = text.size();
  cl_int code = CL_SUCCESS;
  // Another driver may crash on the binary instead of refusing it.
  const bool is_foreign = other_device_ && other_device_->vendor != traits_.vendor;
  cl::Handle<cl_program> program(is_foreign
                                     ? nullptr
                                     : cl::attempt(CL(clCreateProgramWithBinary), session_.context(), 1U,
                                                   &device_.handle, &size, &start, nullptr, &code));
  if (!program) throw unsupported("{}", foreign_binary);
  return program;
}

cl::Handle<cl_program> Replayer::build(const trace::TracedProgram& traced, const ProgramEdit& edit) const {
  const auto check = [&](const char* call, cl_int code, cl_program program) {
    if (code != CL_SUCCESS)
      cl::fail(call, code, program != nullptr ? build_log(program, device_.handle) : "");
  };
  write_headers(traced, store_);
  std::vector<cl::Handle<cl_program>> parts;
  for (const trace::CompilationUnit& unit : traced.units) {
    cl_program part = parts.emplace_back(create(unit, edit)).get();
    std::string options = edited_options(unit.options, edit, has_relaxed_math(traced));
    if (adds_argument_info_ && unit.kind == trace::UnitKind::source) options += trace::argument_info_option;
    if (!traced.link_options) {
      check("clBuildProgram",
            cl::attempt(CL(clBuildProgram), part, 1U, &device_.handle, options.c_str(), nullptr, nullptr),
            part);
      return std::move(parts[0]);
    }
    if (unit.kind == trace::UnitKind::binary) continue;
    check("clCompileProgram",
          cl::attempt(CL(clCompileProgram), part, 1U, &device_.handle, options.c_str(), 0U, nullptr, nullptr,
                      nullptr, nullptr),
          part);
  }
  const auto inputs = map_to_vector(parts, [](const auto& part) { return part.get(); });
  cl_int code = CL_SUCCESS;
  cl::Handle<cl_program> linked(cl::attempt(
      CL(clLinkProgram), session_.context(), 1U, &device_.handle, traced.link_options.value_or("").c_str(),
      static_cast<cl_uint>(inputs.size()), inputs.data(), nullptr, nullptr, &code));
  check("clLinkProgram", code, linked.get());
  return linked;
}

cl_program Replayer::built(const trace::ChunkId& id, const ProgramEdit& edit) {
  if (const auto known = programs_.find({id, edit}); known != programs_.end()) return known->second.get();
  if (programs_.size() == most_programs_kept) programs_.clear();
  const Phase phase = progress().phase();
  progress().enter(Phase::build);
  cl::Handle<cl_program> program;
  try {
    program = build(store_.program(id), edit);
  } catch (const WorkFailed& error) {
    if (edit == ProgramEdit{}) {
      const auto reason = error.outcome() == Outcome::unsupported
                              ? error.what()
                              : dependence_on_other_device(store_.program(id));
      if (!reason) throw;
      unbuildable_[id] = *reason;
    }
  }
  progress().enter(phase);
  // A failure is kept too, since a build takes long.
  return (programs_[{id, edit}] = std::move(program)).get();
}

std::optional<ProgramEdit> Replayer::other_devices_extensions(const std::string& source) const {
  if (!other_device_) return std::nullopt;
  const Words conditions = filtered(split(source, '\n'), [](const std::string& line) {
    return contains(line, '#') && contains(line, "if") && !contains(line, "pragma");
  });
  const std::string tested = join(conditions, "\n");
  std::string prologue;
  for (const std::string& name : traits_.extensions) {
    if (contains(tested, name) && !contains(other_device_->extensions, name))
      prologue += "#undef " + name + '\n';
  }
  for (const std::string& name : other_device_->extensions) {
    if (contains(tested, name) && !contains(traits_.extensions, name)) prologue += "#define " + name + " 1\n";
  }
  return prologue.empty() ? std::nullopt : std::optional(ProgramEdit{prologue});
}

// A program may have chosen its source or options for the device that it was recorded on.
std::optional<std::string> Replayer::dependence_on_other_device(const trace::TracedProgram& traced) const {
  if (other_device_ && contains(traced.units, trace::UnitKind::binary, &trace::CompilationUnit::kind))
    return foreign_binary;
  if (!other_device_ || other_device_->is_same_kind_as(traits_)) return std::nullopt;
  const std::string source = trace::all_source_of(traced, store_);
  for (const std::string& name : other_device_->extensions) {
    const bool is_used = contains(source, name) || (name == "cl_khr_fp64" && contains(source, "double"));
    if (is_used && !contains(traits_.extensions, name))
      return fmt::format("its program uses {}, which this device lacks", name);
  }
  if (contains(source, "asm(") || contains(source, "asm volatile") || contains(source, "asm ("))
    return "its program has inline assembly for another kind of device";
  constexpr std::array vendors_prefixes{"-cl-nv-", "-cl-intel-", "-nv-",        "-ze-",
                                        "-f",      "-O",         "-cl-std=CL2", "-cl-std=CLC"};
  for (const trace::CompilationUnit& unit : traced.units) {
    for (const std::string& option : trace::split_options(unit.options)) {
      if (starts_with_any(option, vendors_prefixes))
        return fmt::format("its program is built with {}, which not every driver has to take", option);
    }
  }
  return std::nullopt;
}

cl_program Replayer::program(const trace::ChunkId& id) {
  if (cl_program program = built(id, {})) return program;
  throw unsupported("{}", unbuildable_.at(id));
}

cl_program Replayer::edited_program(const trace::ChunkId& id, const ProgramEdit& edit) {
  const auto is_source = [](const trace::CompilationUnit& unit) {
    return unit.kind == trace::UnitKind::source;
  };
  return std::ranges::all_of(store_.program(id).units, is_source) ? built(id, edit) : nullptr;
}

const std::string& Replayer::bytes_of(const trace::Content& content) {
  const std::string key = join(content.chunks);
  if (!contents_.contains(key)) {
    if (content_bytes_ + content.size > most_content_bytes_kept) {
      contents_.clear();
      content_bytes_ = 0;
    }
    contents_[key] = store_.get(content);
    content_bytes_ += content.size;
  }
  return contents_[key];
}

Memories Replayer::inputs_of(const trace::TracedLaunch& launch) {
  return map_to_vector(launch.memories,
                       [&](const trace::TracedMemory& memory) { return bytes_of(memory.before); });
}

Memories Replayer::results_of(const trace::TracedLaunch& launch) {
  return map_to_vector(launch.memories, [&](const trace::TracedMemory& memory) {
    return bytes_of(memory.after.value_or(memory.before));
  });
}

}  // namespace clrig::replay
