// Collects the headers that a source includes. Each gets a plain name in one folder, so that a trace names no
// path.
#include "benchmarks/layers/capture/capture.hpp"
#include "harness/trace/build_options.hpp"

namespace clrig::layer::capture {
namespace {

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

// What follows the name of a preprocessor directive, if the line is that directive.
std::optional<std::string_view> operand_of(std::string_view line, std::string_view directive) {
  line = without_leading_blanks(line);
  if (!line.starts_with('#')) return std::nullopt;
  line = without_leading_blanks(line.substr(1));
  if (!line.starts_with(directive)) return std::nullopt;
  return without_leading_blanks(line.substr(directive.size()));
}

std::optional<std::string> file_named_by(std::string_view operand) {
  if (!operand.starts_with('"') && !operand.starts_with('<')) return std::nullopt;
  return std::string(operand.substr(1, operand.find_first_of("\">", 1) - 1));
}

class HeaderCollector {
 public:
  HeaderCollector(const Words& options, const std::map<std::string, std::string>& embedded,
                  trace::TracedProgram& program)
      : embedded_(&embedded), program_(&program) {
    for (const std::string& option : options) {
      if (option.starts_with("-I")) folders_.emplace_back(trace::option_value(option));
    }
    folders_.emplace_back(".");
  }

  // Conditions are not evaluated, so a header that is not found is taken to be unused, and its line stays.
  std::string rewritten(const std::string& text, const fs::path& folder) {
    Words lines = split(text, '\n');
    for (std::string& line : lines) {
      const auto operand = operand_of(line, "include");
      if (!operand) continue;
      const auto name = file_named_by(*operand);
      if (!name) throw NotRecordable("its source includes a file that a macro names");
      if (const auto stored = store(*name, folder)) line = "#include \"" + *stored + '"';
    }
    return join(lines, "\n");
  }

 private:
  std::optional<std::string> store(const std::string& name, const fs::path& beside) {
    if (embedded_->contains(name)) return store_text(name, embedded_->at(name), {});
    std::vector folders = folders_;
    if (!beside.empty()) folders.insert(folders.begin(), beside);
    for (const fs::path& folder : folders) {
      std::error_code error;
      const fs::path path = fs::canonical(folder / name, error);
      if (error || !fs::is_regular_file(path, error)) continue;
      if (const auto text = read_file(path)) return store_text(path, *text, (folder / name).parent_path());
    }
    return std::nullopt;
  }

  std::string store_text(const std::string& identity, const std::string& text, const fs::path& folder) {
    const auto [known, is_new] = names_.try_emplace(identity, trace::plain_file_name(identity));
    std::string& name = known->second;
    if (!is_new) return name;
    for (int copy = 2; program_->headers.contains(name); ++copy)
      name = trace::plain_file_name(std::to_string(copy) + '-' + trace::plain_file_name(identity));
    // The name is taken first, since headers may include each other.
    trace::Content& content = program_->headers[name];
    content = recorder().store.put(rewritten(text, folder));
    return name;
  }

  const std::map<std::string, std::string>* embedded_;
  trace::TracedProgram* program_;
  std::vector<fs::path> folders_;
  std::map<std::string, std::string> names_;
};

// Keeps the option's spelling, since drivers have faults in reading quotes.
std::string pointed_at_headers(const std::string& option) {
  const std::string quote = contains(option, '"') ? "\"" : "";
  return (option.starts_with("-I ") ? "-I " : "-I") + quote + trace::header_folder + quote;
}

}  // namespace

void add_source(const std::string& source, const std::string& options,
                const std::map<std::string, std::string>& embedded, trace::TracedProgram& program) {
  const Words given = trace::split_options(options);
  const std::string text = HeaderCollector(given, embedded, program).rewritten(source, {});
  Words kept;
  bool has_folder = false;
  for (const std::string& option : given) {
    if (!option.starts_with("-I")) {
      kept.push_back(option);
      continue;
    }
    add_once(kept, pointed_at_headers(option));
    has_folder = true;
  }
  if (!has_folder && !program.headers.empty()) kept.push_back(pointed_at_headers("-I"));
  program.units.push_back({trace::UnitKind::source, recorder().store.put(text), join(kept, " ")});
}

}  // namespace clrig::layer::capture
