#include "harness/os/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <filesystem>
#include <span>
#include <string_view>

namespace clrig::os {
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
        constexpr std::string_view digits = "0123456789abcdef";
        const auto value = static_cast<unsigned char>(byte);
        hex += {digits[value / 16], digits[value % 16]};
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

void* open_library(const std::string& name, Symbols symbols) {
  return ::dlopen(name.c_str(), RTLD_LAZY | (symbols == Symbols::global ? RTLD_GLOBAL : RTLD_LOCAL));
}

std::string library_error(const std::string& name) {
  const char* error = ::dlerror();
  return error != nullptr ? error : name + " cannot be loaded";
}

void* loaded_library(const std::string& name) {
  return ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

void* symbol_in(void* library, const char* name) {
  return library != nullptr ? ::dlsym(library, name) : nullptr;
}

std::string path_of_library(void* library) {
  const link_map* map = nullptr;
  if (library == nullptr || ::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return {};
  return library_holding(map->l_ld);
}

std::string library_holding(const void* address) {
  Dl_info found{};
  if (::dladdr(address, &found) == 0 || found.dli_fname == nullptr) return unknown_library;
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

}  // namespace clrig::os
