#include "harness/os/win32/pe_file.hpp"

#include <array>
#include <fstream>

#include "harness/os/win32/handles.hpp"

namespace clrig::win32 {
namespace {

// What lies beyond the file's end reads as zeros.
template <class T>
T read_from(std::ifstream& file, std::streamoff offset) {
  T value{};
  file.clear();
  file.seekg(offset).read(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace

bool PeFile::is_native() const {
  return machine == IMAGE_FILE_MACHINE_AMD64;
}

std::optional<PeFile> read_pe_file(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  const auto dos = read_from<IMAGE_DOS_HEADER>(file, 0);
  const auto headers = read_from<IMAGE_NT_HEADERS64>(file, dos.e_lfanew);
  if (dos.e_magic != IMAGE_DOS_SIGNATURE || headers.Signature != IMAGE_NT_SIGNATURE) return std::nullopt;
  PeFile found{headers.FileHeader.Machine};
  if (headers.OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC) return found;

  const std::streamoff sections = dos.e_lfanew +
                                  std::streamoff{offsetof(IMAGE_NT_HEADERS64, OptionalHeader)} +
                                  headers.FileHeader.SizeOfOptionalHeader;
  const auto offset_of = [&](DWORD address) -> std::streamoff {
    for (WORD i = 0; i < headers.FileHeader.NumberOfSections; ++i) {
      const auto section =
          read_from<IMAGE_SECTION_HEADER>(file, sections + (i * std::streamoff{IMAGE_SIZEOF_SECTION_HEADER}));
      if (address - section.VirtualAddress < section.SizeOfRawData)
        return section.PointerToRawData + (address - section.VirtualAddress);
    }
    return -1;
  };
  const auto names_in_table = [&](std::size_t table, DWORD row_size, DWORD name_offset) {
    constexpr std::size_t most_imports = 1024;
    std::vector<std::string> names;
    for (DWORD row = headers.OptionalHeader.DataDirectory[table].VirtualAddress;
         row != 0 && names.size() < most_imports; row += row_size) {
      const auto name = read_from<DWORD>(file, offset_of(row + name_offset));
      if (name == 0) break;
      auto text = read_from<std::array<char, MAX_PATH>>(file, offset_of(name));
      text.back() = '\0';
      names.emplace_back(text.data());
    }
    return names;
  };
  found.imports = names_in_table(IMAGE_DIRECTORY_ENTRY_IMPORT, sizeof(IMAGE_IMPORT_DESCRIPTOR),
                                 offsetof(IMAGE_IMPORT_DESCRIPTOR, Name));
  found.delayed_imports =
      names_in_table(IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT, sizeof(IMAGE_DELAYLOAD_DESCRIPTOR),
                     offsetof(IMAGE_DELAYLOAD_DESCRIPTOR, DllNameRVA));
  return found;
}

}  // namespace clrig::win32
