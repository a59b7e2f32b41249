#include "platform/private_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace stanpede {
namespace {

constexpr int kAsFolder = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

// The check is of what was opened, so a name that is swapped meanwhile cannot fool it.
bool is_private(const Descriptor& file, mode_t kind) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && (status.st_mode & S_IFMT) == kind && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

Descriptor own_folder_within(const Descriptor& shared) {
  const std::string name = "stanpede-" + std::to_string(geteuid());
  mkdirat(shared.get(), name.c_str(), S_IRWXU);
  Descriptor folder(openat(shared.get(), name.c_str(), kAsFolder | O_NOFOLLOW));
  return is_private(folder, S_IFDIR) ? std::move(folder) : Descriptor();
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor open_private_folder(const std::string& path) {
  for (size_t slash = 0; slash != std::string::npos;) {
    slash = path.find('/', slash + 1);
    mkdir(path.substr(0, slash).c_str(), S_IRWXU);
  }
  Descriptor folder(open(path.c_str(), kAsFolder));
  return is_private(folder, S_IFDIR) ? std::move(folder) : own_folder_within(folder);
}

Descriptor open_private_file(const Descriptor& folder, const std::string& name, int flags) {
  Descriptor file(
      openat(folder.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
  return is_private(file, S_IFREG) ? std::move(file) : Descriptor();
}

Descriptor open_temporary_file(const std::string& name) {
  const char* chosen = std::getenv("TMPDIR");
  const Descriptor temporaries(open(chosen != nullptr && *chosen == '/' ? chosen : "/tmp", kAsFolder));
  // A cluster's machines may share the folder.
  std::array<char, 65> machine{};
  gethostname(machine.data(), machine.size() - 1);
  return open_private_file(own_folder_within(temporaries), name + '.' + machine.data(), O_RDWR | O_CREAT);
}

}  // namespace stanpede
