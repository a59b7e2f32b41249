// Each is a line with its name and length, and then its bytes. The file ends with kMark and the place where
// the first begins.
#include "platform/attachments.hpp"

#include <istream>
#include <sstream>
#include <string_view>

#include "platform/system.hpp"
#include "support/errors.hpp"

namespace stanpede {
namespace {

constexpr std::string_view kMark = "stanpede-attachments ";
constexpr int kDigits = 20;

}  // namespace

std::string with_attachments(const std::string& path, const Attachments& attachments) {
  std::ostringstream bytes;
  if (!(bytes << os::open_bytes(path)->rdbuf())) throw InputError("cannot read '" + path + "'");
  std::string text = std::move(bytes).str();
  const std::string start = std::to_string(text.size());
  for (const auto& [name, content] : attachments)
    text += name + " " + std::to_string(content.size()) + "\n" + content;
  return text.append(kMark).append(kDigits - start.size(), '0').append(start);
}

Attachments read_attachments(const std::string& path) try {
  const std::unique_ptr<std::istream> opened = os::open_bytes(path);
  std::istream& file = *opened;
  file.imbue(std::locale::classic());
  const std::streamoff end = file.seekg(-std::ssize(kMark) - kDigits, std::ios::end).tellg();
  std::string mark(kMark.size(), '\0');
  std::streamoff start = 0;
  if (!(file.read(mark.data(), std::ssize(mark)) >> start) || mark != kMark) return {};
  Attachments attachments;
  for (file.seekg(start); file && file.tellg() < end;) {
    std::string name;
    std::streamoff size = 0;
    if (!(file >> name >> size).ignore() || size < 0 || size > end - file.tellg()) return {};
    std::string& content = attachments[name] = std::string(size, '\0');
    file.read(content.data(), size);
  }
  return attachments;
} catch (const InputError&) {
  return {};
}

}  // namespace stanpede
