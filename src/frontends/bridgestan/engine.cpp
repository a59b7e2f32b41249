#include "frontends/bridgestan/engine.hpp"

#include <optional>

#include "platform/attachments.hpp"
#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/shared_library.hpp"
#include "support/errors.hpp"

namespace stanpede::bridgestan {
namespace {

// Read as the library is loaded, since a client may remove the file before it makes a model.
const Attachments kAttached = []() noexcept {
  try {
    return read_attachments(own_code_path());
  } catch (const std::exception&) {
    return Attachments();
  }
}();

Engine open_engine() {
  const std::string named = environment("STANPEDE_LIBRARY");
  std::optional<SharedLibrary> library = SharedLibrary::open(named.empty() ? attached("engine") : named);
  const std::string reason = library ? "" : SharedLibrary::last_failure();
  if (!library && named.empty()) library = SharedLibrary::open(library_file("stanpede"));
  if (!library) {
    throw InputError("this model needs stanpede's C library: " + reason +
                     "\nSet STANPEDE_LIBRARY to what `stanpede library` prints, or run `stanpede bridgestan` "
                     "again.");
  }
  Engine opened;
#define BIND(name) library->bind(opened.name, "stanpede_" #name);
  STANPEDE_ENGINE_FUNCTIONS(BIND)
#undef BIND
  return opened;
}

}  // namespace

void Engine::check(stanpede_status status) const {
  if (status != STANPEDE_OK) throw InputError(message());
}

const Engine& engine() {
  static const Engine kEngine = open_engine();
  return kEngine;
}

const std::string& attached(const std::string& name) {
  const auto found = kAttached.find(name);
  if (found == kAttached.end()) {
    throw InputError(
        "this library has lost its program, as happens if it is stripped. Run `stanpede bridgestan` again.");
  }
  return found->second;
}

}  // namespace stanpede::bridgestan
