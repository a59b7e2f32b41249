#include "platform/programs.hpp"

#include "platform/system.hpp"
#include "support/errors.hpp"

namespace stanpede {
namespace {

std::string& own_program() {
  static std::string path = os::program_file();
  return path;
}

}  // namespace

std::string own_program_path() {
  std::string path = os::resolved(own_program());
  if (path.empty()) throw InputError("cannot find this program's own file, '" + own_program() + "'");
  return path;
}

void set_own_program(std::string path) { own_program() = std::move(path); }

}  // namespace stanpede
