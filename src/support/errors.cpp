#include "support/errors.hpp"

namespace stanpede {
namespace {

std::string render(const Location& where, const std::string& message, const std::string& hint) {
  std::string text = where.file ? describe(where) + ": " + message + "\n" + excerpt(where) : message;
  if (!hint.empty()) text += "\n" + hint;
  return text;
}

}  // namespace

InputError::InputError(const Location& where, const std::string& message, const std::string& hint)
    : std::runtime_error(render(where, message, hint)) {}

}  // namespace stanpede
