// Follows each program object from its source, IL or binary to its build.
#include <cstring>
#include <span>

#include "benchmarks/layers/capture/capture.hpp"
#include "benchmarks/layers/queries.hpp"

namespace clrig::layer::capture {
namespace {

struct ProgramState {
  // What it was created from.
  trace::UnitKind kind = trace::UnitKind::source;
  trace::Content text;
  // For a binary that the driver made during this recording: the program that it came from.
  trace::ChunkId origin;
  BuiltProgram built{.obstacle = "its program was made in a way that clrig does not follow"};
};

// Never freed: calls may arrive while the process exits. A handle's entry lasts until the handle is reused.
std::map<cl_program, ProgramState>& program_states() {
  static auto* const states = new std::map<cl_program, ProgramState>;
  return *states;
}

ProgramState program_state(cl_program program) {
  const std::scoped_lock lock(recorder().mutex);
  return lookup_or(program_states(), program);
}

void set_state(cl_program program, ProgramState state) {
  const std::scoped_lock lock(recorder().mutex);
  if (program != nullptr) program_states()[program] = std::move(state);
}

cl_program note_created(cl_program program, trace::UnitKind kind, std::string_view text,
                        const trace::ChunkId& origin = {}) {
  guard_writes([&] { set_state(program, {kind, recorder().store.put(origin.empty() ? text : ""), origin}); });
  return program;
}

cl_program create_with_source(cl_context context, cl_uint count, const char** parts, const size_t* lengths,
                              cl_int* code) {
  cl_program program = recorder().next.clCreateProgramWithSource(context, count, parts, lengths, code);
  if (program == nullptr) return nullptr;
  std::string text;
  for (cl_uint i = 0; i < count; ++i)
    text.append(parts[i], lengths != nullptr && lengths[i] != 0 ? ::strnlen(parts[i], lengths[i])
                                                                : std::strlen(parts[i]));
  return note_created(program, trace::UnitKind::source, text);
}

cl_program create_with_il(cl_context context, const void* il, size_t size, cl_int* code) {
  cl_program program = recorder().next.clCreateProgramWithIL(context, il, size, code);
  if (program == nullptr) return nullptr;
  return note_created(program, trace::UnitKind::il, {static_cast<const char*>(il), size});
}

// A binary from an earlier run is refused, as a driver does after an upgrade. A program that caches binaries
// then builds from source.
cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* code) {
  const auto create = [&] {
    return recorder().next.clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses,
                                                     code);
  };
  if (count == 0 || sizes == nullptr || binaries == nullptr || binaries[0] == nullptr || sizes[0] == 0)
    return create();
  const std::string_view binary(reinterpret_cast<const char*>(binaries[0]), sizes[0]);
  const std::string origin = read_file(recorder().folder.origin_of(binary)).value_or("");
  trace::SpoolPage& page = *recorder().page;
  if (!origin.empty() || page.is_lenient)
    return note_created(create(), trace::UnitKind::binary, binary, origin);
  page.has_refused_binary = true;
  page.awaits_source = true;
  if (statuses != nullptr) std::fill_n(statuses, count, CL_INVALID_BINARY);
  return refuse(CL_INVALID_BINARY, code);
}

cl_program create_with_builtins(cl_context context, cl_uint count, const cl_device_id* devices,
                                const char* names, cl_int* code) {
  cl_program program =
      recorder().next.clCreateProgramWithBuiltInKernels(context, count, devices, names, code);
  set_state(program, {.built = {.obstacle = "it is one of the device's built-in kernels"}});
  return program;
}

cl_int get_program_info(cl_program program, cl_program_info name, size_t room, void* value, size_t* size) {
  const cl_int code = recorder().next.clGetProgramInfo(program, name, room, value, size);
  if (code != CL_SUCCESS || name != CL_PROGRAM_BINARIES || value == nullptr) return code;
  const BuiltProgram built = built_program(program);
  const auto sizes =
      array_of<size_t>(below().clGetProgramInfo, program, cl_program_info{CL_PROGRAM_BINARY_SIZES});
  for (std::size_t i = 0; i < sizes.size() && !built.obstacle; ++i) {
    if (const char* binary = static_cast<char**>(value)[i])
      guard_writes([&] { write_file(recorder().folder.origin_of({binary, sizes[i]}), built.id); });
  }
  return code;
}

// `describe` fills in the record.
BuiltProgram stored_program(const auto& describe) {
  BuiltProgram built{.obstacle = "the recording could not be written"};
  guard_writes([&] {
    try {
      trace::TracedProgram traced;
      describe(traced);
      trace::validate(traced);
      built = {recorder().store.put(traced)};
    } catch (const NotRecordable& error) {
      built.obstacle = error.what();
    } catch (const trace::BadTrace& error) {
      built.obstacle = error.what();
    }
  });
  return built;
}

// Called before the build, whose callback may already launch a kernel. Returns the options to build with.
std::string note_build(cl_program program, const char* given_options,
                       const std::map<std::string, std::string>& embedded = {}) {
  const std::string options = given_options != nullptr ? given_options : "";
  ProgramState state = program_state(program);
  if (!state.origin.empty()) {
    state.built = {state.origin};
  } else if (state.text.size > 0) {
    state.built = stored_program([&](trace::TracedProgram& traced) {
      if (state.kind != trace::UnitKind::source) {
        traced.units.push_back({state.kind, state.text, options});
        return;
      }
      add_source(recorder().store.get(state.text), options, embedded, traced);
      recorder().page->awaits_source = false;
    });
  }
  set_state(program, state);
  return state.kind == trace::UnitKind::source ? options + trace::argument_info_option : options;
}

void journal_build(const BuiltProgram& built) {
  if (built.obstacle) return;
  guard_writes([&] { write_journal({.number = recorder().page->launches, .program = built.id}); });
}

using OnBuilt = void(CL_CALLBACK*)(cl_program, void*);

cl_int build_recorded(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      OnBuilt notify, void* data) {
  const std::string used = note_build(program, options);
  const BuiltProgram built = built_program(program);
  const cl_int code = recorder().next.clBuildProgram(program, count, devices, used.c_str(), notify, data);
  if (code == CL_SUCCESS) journal_build(built);
  return code;
}

cl_int compile_recorded(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                        cl_uint header_count, const cl_program* headers, const char** header_names,
                        OnBuilt notify, void* data) {
  std::map<std::string, std::string> embedded;
  for (cl_uint i = 0; i < header_count && headers != nullptr && header_names != nullptr; ++i)
    embedded.emplace(header_names[i],
                     text_of(below().clGetProgramInfo, headers[i], cl_program_info{CL_PROGRAM_SOURCE}));
  return recorder().next.clCompileProgram(program, count, devices,
                                          note_build(program, options, embedded).c_str(), header_count,
                                          headers, header_names, notify, data);
}

// A library's units are linked directly into the program that uses it.
void add_linked(const BuiltProgram& input, trace::TracedProgram& linked) {
  if (input.obstacle) throw NotRecordable(*input.obstacle);
  const trace::TracedProgram part = recorder().store.program(input.id);
  append_all(linked.units, part.units);
  for (const auto& [name, text] : part.headers) {
    if (linked.headers.emplace(name, text).first->second != text)
      throw NotRecordable("its program is linked from sources that include different files called " + name);
  }
}

cl_program link_recorded(cl_context context, cl_uint count, const cl_device_id* devices, const char* options,
                         cl_uint input_count, const cl_program* inputs, OnBuilt notify, void* data,
                         cl_int* code) {
  cl_program linked = recorder().next.clLinkProgram(context, count, devices, options, input_count, inputs,
                                                    notify, data, code);
  if (linked == nullptr) return nullptr;
  const std::string link_options = options != nullptr ? options : "";
  const BuiltProgram built = stored_program([&](trace::TracedProgram& traced) {
    for (auto* input : std::span(inputs, input_count)) add_linked(built_program(input), traced);
    traced.link_options = link_options;
  });
  set_state(linked, {.built = built});
  if (code != nullptr && *code == CL_SUCCESS && !contains(link_options, "-create-library"))
    journal_build(built);
  return linked;
}

}  // namespace

BuiltProgram built_program(cl_program program) {
  return program_state(program).built;
}

void follow_programs(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = create_with_source;
  table.clCreateProgramWithIL = create_with_il;
  table.clCreateProgramWithBinary = create_with_binary;
  table.clCreateProgramWithBuiltInKernels = create_with_builtins;
  table.clGetProgramInfo = get_program_info;
  table.clBuildProgram = build_recorded;
  table.clCompileProgram = compile_recorded;
  table.clLinkProgram = link_recorded;
}

}  // namespace clrig::layer::capture
