#include "platform/programs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>

#include "support/errors.hpp"

namespace stanpede {
namespace {

namespace fs = std::filesystem;

std::string& own_program() {
  static std::string path = "/proc/self/exe";
  return path;
}

// `make` makes the draft, and says whether it could.
void publish(const std::string& path, const auto& make) {
  const std::string draft =
      fs::path(path).replace_filename(fmt::format(".stanpede-{:x}", std::random_device()()));
  if (make(draft.c_str()) && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string reason = std::generic_category().message(errno);
  unlink(draft.c_str());
  throw InputError(fmt::format("cannot write '{}': {}", path, reason));
}

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0) return false;
    text.remove_prefix(written);
  }
  return true;
}

}  // namespace

std::string own_program_path() {
  std::error_code cause;
  const fs::path path = fs::canonical(own_program(), cause);
  if (cause) throw InputError("cannot find this program's own file: " + cause.message());
  return path.string();
}

void set_own_program(std::string path) { own_program() = std::move(path); }

std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value ? value : "";
}

std::string absolute_path(const std::string& path) {
  std::error_code cause;
  const fs::path whole = fs::absolute(path, cause);
  return cause ? path : whole.lexically_normal().string();
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

void publish_file(const std::string& path, std::string_view text, Runs runs) {
  publish(path, [&](const char* draft) {
    const int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, runs == Runs::Yes ? 0777 : 0666);
    if (file < 0) return false;
    const bool written = write_all(file, text);
    return close(file) == 0 && written;
  });
}

void publish_link(const std::string& path, const std::string& target) {
  publish(path, [&](const char* draft) { return symlink(target.c_str(), draft) == 0; });
}

}  // namespace stanpede
