// GCC 12's library writes a path as UTF-8, but reads one with mbrtowc, which in Windows' C library cannot be
// made to take UTF-8. The linker sends those calls here.
#include <cwchar>

#include "harness/os/win32/handles.hpp"

// A character that takes two units of UTF-16 is given in two calls, of three bytes and then one.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name for it
extern "C" std::size_t __wrap_mbrtowc(wchar_t* unit, const char* bytes, std::size_t size, void* state) {
  auto& second_unit = *static_cast<wchar_t*>(state);
  if (second_unit != 0) {
    *unit = std::exchange(second_unit, L'\0');
    return 1;
  }
  const std::wstring text = clrig::win32::wide({bytes, std::min<std::size_t>(size, 4)});
  *unit = text[0];
  if (IS_HIGH_SURROGATE(*unit)) second_unit = text[1];
  if (second_unit != 0) return 3;
  // An invalid byte has become U+FFFD.
  const std::string encoded = clrig::win32::narrow(text.substr(0, 1));
  return std::string_view(bytes, size).starts_with(encoded) ? encoded.size() : 1;
}
