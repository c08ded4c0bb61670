#include <array>

#include "harness/os/service.hpp"
#include "harness/os/users.hpp"
#include "harness/os/win32/handles.hpp"

// After windows.h.
#include <userenv.h>

namespace clrig::os {

using namespace win32;

namespace {

DWORD own_session() {
  DWORD session = 0;
  ::ProcessIdToSessionId(::GetCurrentProcessId(), &session);
  return session;
}

std::string integrity_level() {
  const auto label = token_information(TokenIntegrityLevel);
  const DWORD level =
      *::GetSidSubAuthority(reinterpret_cast<const TOKEN_MANDATORY_LABEL*>(label.data())->Label.Sid, 0);
  constexpr std::array names{"untrusted", "low", "medium", "high", "system"};
  return names.at(std::min<std::size_t>(level / SECURITY_MANDATORY_LOW_RID, names.size() - 1));
}

}  // namespace

std::map<std::string, std::string> logon_facts() {
  std::array<wchar_t, 256> station{};
  ::GetUserObjectInformationW(::GetProcessWindowStation(), UOI_NAME, station.data(), sizeof station, nullptr);
  return {{"session", std::to_string(own_session())},
          {"window_station", narrow(station.data())},
          {"account", own_user_name()},
          {"integrity_level", integrity_level()}};
}

bool lacks_desktop() {
  USEROBJECTFLAGS flags{};
  ::GetUserObjectInformationW(::GetProcessWindowStation(), UOI_FLAGS, &flags, sizeof flags, nullptr);
  return (flags.dwFlags & WSF_VISIBLE) == 0;
}

std::optional<unsigned> desktop_session() {
  const DWORD session = lacks_desktop() ? ::WTSGetActiveConsoleSessionId() : own_session();
  return session != MAXDWORD ? std::optional<unsigned>(session) : std::nullopt;
}

Environment variables_at_login() {
  void* block = nullptr;
  if (::CreateEnvironmentBlock(
          &block, handle_of(token_of(::GetCurrentProcess(), TOKEN_QUERY | TOKEN_DUPLICATE)), FALSE) == 0)
    throw_last_error("cannot read this account's variables");
  const std::unique_ptr<void, decltype(&::DestroyEnvironmentBlock)> owner(block, &::DestroyEnvironmentBlock);
  Environment variables = from_block(static_cast<const wchar_t*>(block));
  // Windows adds the user's own PATH there, and Wine does not.
  std::vector<wchar_t> own(32768);
  auto size = static_cast<DWORD>(own.size() * sizeof(wchar_t));
  ::RegGetValueW(HKEY_CURRENT_USER, L"Environment", L"Path", RRF_RT_REG_SZ, nullptr, own.data(), &size);
  if (const std::string added = narrow(own.data()); !contains(variables["PATH"], added))
    variables["PATH"] += ';' + added;
  return variables;
}

}  // namespace clrig::os
