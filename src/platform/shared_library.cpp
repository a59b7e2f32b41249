#include "platform/shared_library.hpp"

#include "platform/names.hpp"
#include "support/errors.hpp"

namespace stanpede {

SharedLibrary SharedLibrary::open_own(const std::string& name) {
  const std::optional<SharedLibrary> library = open(folder_part(own_code_path()) + name);
  if (!library)
    throw DeviceError("a part of stanpede cannot be loaded (" + last_failure() + "). Install it again.");
  return *library;
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = find(name);
  if (address == nullptr) throw DeviceError(path_ + " is too old: it has no " + name + ". Update it.");
  return address;
}

}  // namespace stanpede
