#include "harness/os/win32/handles.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include "harness/os/environment.hpp"
#include "harness/util/text.hpp"

// After windows.h.
#include <sddl.h>

namespace clrig::win32 {

void throw_last_error(const std::string& attempt) {
  const auto error = static_cast<int>(::GetLastError());
  throw std::system_error(error, std::system_category(), attempt + " (error " + std::to_string(error) + ')');
}

bool with_errno(bool succeeded) {
  if (!succeeded)
    errno = std::system_category().default_error_condition(static_cast<int>(::GetLastError())).value();
  return succeeded;
}

std::string error_text(DWORD error) {
  return std::string(trim(std::system_category().message(static_cast<int>(error))));
}

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the size is passed
std::wstring wide(std::string_view utf8) {
  const auto size = static_cast<int>(utf8.size());
  std::wstring text(utf8.size(), L'\0');
  text.resize(
      static_cast<std::size_t>(::MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, text.data(), size)));
  return text;
}

std::string narrow(std::wstring_view text) {
  const auto size = static_cast<int>(text.size());
  std::string utf8(3 * text.size(), '\0');
  utf8.resize(static_cast<std::size_t>(
      ::WideCharToMultiByte(CP_UTF8, 0, text.data(), size, utf8.data(), 3 * size, nullptr, nullptr)));
  return utf8;
}

// NOLINTEND(bugprone-suspicious-stringview-data-usage)

Environment from_block(const wchar_t* block) {
  Environment environment;
  for (; block != nullptr && *block != L'\0'; block += std::wcslen(block) + 1) {
    std::wstring entry = block;
    const auto equals = entry.find(L'=');
    // "=C:=C:\work" is a drive's current folder.
    if (equals == 0 || equals == std::wstring::npos) continue;
    ::CharUpperBuffW(entry.data(), static_cast<DWORD>(equals));
    environment.emplace(narrow(entry.substr(0, equals)), narrow(entry.substr(equals + 1)));
  }
  return environment;
}

std::wstring command_line_of(const Words& arguments) {
  std::string line;
  for (const std::string& argument : arguments) {
    line += line.empty() ? "\"" : " \"";
    // Backslashes are doubled only before a quote.
    std::size_t backslashes = 0;
    for (const char letter : argument) {
      if (letter == '"') line.append(backslashes + 1, '\\');
      backslashes = letter == '\\' ? backslashes + 1 : 0;
      line += letter;
    }
    line.append(backslashes, '\\') += '"';
  }
  return wide(line);
}

fs::path path_of_module(HMODULE module) {
  constexpr DWORD longest = 32768;
  std::wstring path(longest, L'\0');
  path.resize(::GetModuleFileNameW(module, path.data(), longest));
  return path;
}

Descriptor open_process(int pid, DWORD access) {
  return owned(::OpenProcess(access, FALSE, static_cast<DWORD>(pid)));
}

Descriptor token_of(HANDLE process, DWORD access) {
  HANDLE token = nullptr;
  if (::OpenProcessToken(process, access, &token) == 0) throw_last_error("cannot open a process's token");
  return owned(token);
}

std::vector<char> token_information(TOKEN_INFORMATION_CLASS kind) {
  std::vector<char> information(sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE);
  DWORD size = 0;
  if (::GetTokenInformation(handle_of(token_of(::GetCurrentProcess())), kind, information.data(),
                            static_cast<DWORD>(information.size()), &size) == 0)
    throw_last_error("cannot read this process's token");
  return information;
}

PSID own_sid() {
  static const auto user = token_information(TokenUser);
  return reinterpret_cast<const TOKEN_USER*>(user.data())->User.Sid;
}

std::string sid_text(PSID sid) {
  wchar_t* text = nullptr;
  if (::ConvertSidToStringSidW(sid, &text) == 0) throw_last_error("cannot read an account's id");
  return narrow(Local<wchar_t>(text).get());
}

std::string account_name(PSID sid) {
  constexpr DWORD longest = 256;
  std::array<wchar_t, longest> name{};
  std::array<wchar_t, longest> domain{};
  DWORD name_size = longest;
  DWORD domain_size = longest;
  SID_NAME_USE use = SidTypeUnknown;
  if (::LookupAccountSidW(nullptr, sid, name.data(), &name_size, domain.data(), &domain_size, &use) == 0)
    return sid_text(sid);
  return narrow(domain.data()) + (domain[0] != L'\0' ? "\\" : "") + narrow(name.data());
}

void enable_debug_privilege() {
  TOKEN_PRIVILEGES privileges{1, {{{}, SE_PRIVILEGE_ENABLED}}};
  ::LookupPrivilegeValueW(nullptr, L"SeDebugPrivilege", &privileges.Privileges[0].Luid);
  ::AdjustTokenPrivileges(handle_of(token_of(::GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES)), FALSE,
                          &privileges, 0, nullptr, nullptr);
}

SECURITY_ATTRIBUTES* private_access() {
  static SECURITY_ATTRIBUTES attributes = [] {
    const std::wstring list =
        wide("D:P(A;OICI;FA;;;" + sid_text(own_sid()) + ")(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)");
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    if (::ConvertStringSecurityDescriptorToSecurityDescriptorW(list.c_str(), SDDL_REVISION_1, &descriptor,
                                                               nullptr) == 0)
      throw_last_error("cannot make an access list");
    return SECURITY_ATTRIBUTES{sizeof(SECURITY_ATTRIBUTES), descriptor, FALSE};
  }();
  return &attributes;
}

}  // namespace clrig::win32
