// Each file is made with this user as its owner, and as the only one who has rights to it. Another user can
// give away no file, so its owner tells whether to trust it.
#include "platform/private_folder.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>

#include "platform/files.hpp"
#include "platform/programs.hpp"
#include "platform/system.hpp"
#include "platform/windows/api.hpp"
#include "support/errors.hpp"

// These need windows.h first.
#include <aclapi.h>
#include <sddl.h>

namespace stanpede {

using namespace windows;

namespace {

class User {
 public:
  static User& own() {
    static User user;
    return user;
  }

  Descriptor open(const std::string& path, DWORD access, DWORD creation) {
    if (security_.lpSecurityDescriptor == nullptr) return Descriptor();
    Descriptor file = open_file(path, access | READ_CONTROL, creation, &security_);
    return file && owns(file) ? std::move(file) : Descriptor();
  }

 private:
  User() {
    HANDLE opened = nullptr;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened)) return;
    const Descriptor token = owning(opened);
    DWORD size = 0;
    char* id = nullptr;
    if (!GetTokenInformation(opened, TokenUser, &token_, sizeof token_, &size) ||
        !ConvertSidToStringSidA(token_.user.User.Sid, &id))
      return;
    ConvertStringSecurityDescriptorToSecurityDescriptorA(
        fmt::format("O:{0}D:P(A;;FA;;;{0})(A;;FA;;;SY)", id).c_str(), SDDL_REVISION_1,
        &security_.lpSecurityDescriptor, nullptr);
    LocalFree(id);
  }

  bool owns(const Descriptor& file) const {
    PSID owner = nullptr;
    PSECURITY_DESCRIPTOR whole = nullptr;
    const bool is_ours = GetSecurityInfo(handle_of(file), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner,
                                         nullptr, nullptr, nullptr, &whole) == ERROR_SUCCESS &&
                         owner != nullptr && EqualSid(owner, token_.user.User.Sid);
    LocalFree(whole);
    return is_ours;
  }

  struct {
    TOKEN_USER user;
    std::array<std::byte, SECURITY_MAX_SID_SIZE> room;
  } token_{};
  SECURITY_ATTRIBUTES security_{sizeof security_, nullptr, FALSE};
};

std::string draft_of(const std::string& name) {
  static std::atomic<unsigned> drafts = 0;
  return fmt::format("{}.{}.{}", name, os::process_id(), drafts++);
}

}  // namespace

PrivateFolder::PrivateFolder(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  try {
    make_folder(path_);
  } catch (const InputError&) {
    return;
  }
  folder_ = open_file(path_, 0, OPEN_EXISTING);
}

bool PrivateFolder::is_writable() const {
  if (!folder_) return false;
  const std::string trial = draft_of("trial");
  const bool made = static_cast<bool>(User::own().open(join_path(path_, trial), GENERIC_WRITE, CREATE_NEW));
  remove(trial);
  return made;
}

std::optional<std::string> PrivateFolder::read(const std::string& name, uint64_t most) const {
  const Descriptor file =
      User::own().open(join_path(path_, name), GENERIC_READ | FILE_WRITE_ATTRIBUTES, OPEN_EXISTING);
  LARGE_INTEGER size{};
  if (!file || !GetFileSizeEx(handle_of(file), &size) || size.HighPart != 0 || size.LowPart > most)
    return std::nullopt;
  std::string bytes(size.LowPart, '\0');
  DWORD count = 0;
  if (!ReadFile(handle_of(file), bytes.data(), size.LowPart, &count, nullptr) || count != size.LowPart)
    return std::nullopt;
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  SetFileTime(handle_of(file), nullptr, nullptr, &now);
  return bytes;
}

bool PrivateFolder::publish(const std::string& name, std::string_view bytes) const {
  const std::string draft = join_path(path_, draft_of(name));
  Descriptor file = User::own().open(draft, GENERIC_WRITE, CREATE_NEW);
  const bool written = file && write_all(handle_of(file), bytes);
  file = Descriptor();
  if (written && move_over(draft, join_path(path_, name))) return true;
  os::try_to_remove(draft);
  return false;
}

std::vector<PrivateFolder::Entry> PrivateFolder::list() const {
  std::vector<Entry> entries;
  for_each_match(join_path(path_, "*"), [&](const std::string& name, const WIN32_FIND_DATAW& facts) {
    const uint64_t used = joined(facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime);
    entries.push_back({name, joined(facts.nFileSizeHigh, facts.nFileSizeLow), static_cast<int64_t>(used)});
  });
  return entries;
}

void PrivateFolder::remove(const std::string& name) const { os::try_to_remove(join_path(path_, name)); }

Descriptor open_temporary_file(const std::string& name) {
  const std::string folder =
      narrow(filled_by([](wchar_t* text, DWORD room) { return GetTempPathW(room, text); })) + "stanpede";
  CreateDirectoryW(wide_path(folder).c_str(), nullptr);
  return User::own().open(join_path(folder, name), GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS);
}

std::string users_cache_folder() {
  if (std::string local = environment("LOCALAPPDATA"); !local.empty()) return local;
  const std::string profile = environment("USERPROFILE");
  return profile.empty() ? "" : join_path(profile, "AppData\\Local");
}

}  // namespace stanpede
