#include <array>

#include "harness/os/service.hpp"
#include "harness/os/win32/handles.hpp"
#include "harness/util/text.hpp"

// After windows.h.
#include <aclapi.h>

namespace clrig::os {

using namespace win32;

namespace {

// With one of these on a folder, someone can put another in its place.
constexpr ACCESS_MASK rights_to_replace = DELETE | FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER | GENERIC_ALL;
constexpr ACCESS_MASK rights_to_change =
    rights_to_replace | FILE_WRITE_DATA | FILE_APPEND_DATA | GENERIC_WRITE;

bool is_trusted(PSID sid) {
  // LocalSystem, Administrators, TrustedInstaller, and two names for the owner, who is looked at apart.
  constexpr std::array trusted{"S-1-5-18", "S-1-5-32-544",
                               "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464", "S-1-3-0",
                               "S-1-3-4"};
  return ::EqualSid(sid, own_sid()) != 0 || contains(trusted, sid_text(sid));
}

// Entries that deny a right are not looked at, which errs on the safe side.
std::optional<std::string> holder_of(const fs::path& path, ACCESS_MASK rights) {
  PSID owner = nullptr;
  PACL list = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  const DWORD error = ::GetNamedSecurityInfoW(path.c_str(), SE_FILE_OBJECT,
                                              OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                                              nullptr, &list, nullptr, &descriptor);
  const Local<void> held(descriptor);
  if (error != ERROR_SUCCESS) return "who can change " + path.string() + " is unknown: " + error_text(error);
  if (list == nullptr || owner == nullptr) return "everyone can change " + path.string();
  if (!is_trusted(owner)) return account_name(owner) + " owns " + path.string();
  void* entry = nullptr;
  for (DWORD index = 0; index < list->AceCount && ::GetAce(list, index, &entry) != 0; ++index) {
    auto* allowed = static_cast<ACCESS_ALLOWED_ACE*>(entry);
    const bool applies = (allowed->Header.AceType == ACCESS_ALLOWED_ACE_TYPE ||
                          allowed->Header.AceType == ACCESS_ALLOWED_CALLBACK_ACE_TYPE) &&
                         (allowed->Header.AceFlags & INHERIT_ONLY_ACE) == 0;
    if (applies && (allowed->Mask & rights) != 0 && !is_trusted(&allowed->SidStart))
      return account_name(&allowed->SidStart) + " can change " + path.string();
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> other_writer_of(const fs::path& path) {
  const fs::path real = fs::canonical(path);
  const fs::path folder = fs::is_directory(real) ? real : real.parent_path();
  if (auto writer = real != folder ? holder_of(real, rights_to_change) : std::nullopt) return writer;
  // A process looks for the libraries that it needs in the folder.
  if (auto writer = holder_of(folder, rights_to_change)) return writer;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const bool is_library = folded(entry.path().extension().string()) == ".dll";
    if (auto writer = is_library ? holder_of(entry, rights_to_change) : std::nullopt) return writer;
  }
  for (fs::path above = folder; above.has_relative_path();) {
    above = above.parent_path();
    // Nobody can rename a drive's root.
    if (auto writer = holder_of(above, rights_to_replace & ~(above.has_relative_path() ? 0 : DELETE)))
      return writer;
  }
  return std::nullopt;
}

}  // namespace clrig::os
