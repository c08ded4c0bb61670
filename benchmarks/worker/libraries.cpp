#include "benchmarks/worker/libraries.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <cstring>
#include <filesystem>
#include <span>
#include <string_view>

namespace clrig {
namespace {

std::string build_id_in(std::string_view notes, std::size_t alignment) {
  const auto aligned = [&](std::size_t size) { return (size + alignment - 1) / alignment * alignment; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) note{};
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t body = aligned(sizeof note + note.n_namesz);
    if (body + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
      std::string hex;
      for (const char byte : notes.substr(body, note.n_descsz)) {
        hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
      }
      return hex;
    }
    notes.remove_prefix(std::min(notes.size(), aligned(body + note.n_descsz)));
  }
  return {};
}

struct Search {
  const link_map* library = nullptr;
  std::string build_id;
};

int search_object(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  if (object->dlpi_addr != search.library->l_addr) return 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_NOTE || !search.build_id.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the dynamic linker gives addresses as integers
    const auto* notes = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    search.build_id = build_id_in({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
  }
  return 1;
}

}  // namespace

std::string library_holding(const void* address) {
  Dl_info found{};
  if (::dladdr(address, &found) == 0 || found.dli_fname == nullptr) return "an unknown library";
  std::error_code error;
  const auto path = std::filesystem::canonical(found.dli_fname, error);
  return error ? found.dli_fname : path.string();
}

std::string build_id_of(void* library) {
  Search search;
  if (::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&search.library)) != 0) return {};
  ::dl_iterate_phdr(search_object, &search);
  return search.build_id;
}

}  // namespace clrig
