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
    for (int i = 0; i < headers.FileHeader.NumberOfSections; ++i) {
      const auto section =
          read_from<IMAGE_SECTION_HEADER>(file, sections + (i * std::streamoff{IMAGE_SIZEOF_SECTION_HEADER}));
      if (address - section.VirtualAddress < section.SizeOfRawData)
        return section.PointerToRawData + (address - section.VirtualAddress);
    }
    return -1;
  };
  constexpr std::size_t most_imports = 1024;
  for (DWORD address = headers.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
       found.imports.size() < most_imports; address += sizeof(IMAGE_IMPORT_DESCRIPTOR)) {
    const DWORD name = read_from<IMAGE_IMPORT_DESCRIPTOR>(file, offset_of(address)).Name;
    if (name == 0) break;
    auto text = read_from<std::array<char, MAX_PATH>>(file, offset_of(name));
    text.back() = '\0';
    found.imports.emplace_back(text.data());
  }
  return found;
}

}  // namespace clrig::win32
