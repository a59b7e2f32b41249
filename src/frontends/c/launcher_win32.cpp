// stanpede.exe. The engine is in the library beside it.
//
// Windows has no scripts that every client can run, so the programs of a CmdStan folder, and models'
// executables, are copies of this one. Their attachments say where the library is, and which tool to run.
#include <ranges>
#include <string>
#include <vector>

#include "frontends/c/stanpede.h"
#include "platform/attachments.hpp"
#include "platform/files.hpp"
#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/shared_library.hpp"
#include "platform/terminal.hpp"
#include "platform/windows/text.hpp"
#include "support/errors.hpp"

namespace stanpede {
namespace {

constexpr const char* kLibrary = "stanpede.dll";

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

// Each place is the library, or the copy of this program that a CmdStan folder has.
SharedLibrary find_library(const std::string& own, std::vector<std::string> places) {
  if (const std::string folder = environment("CMDSTAN"); !folder.empty())
    places.push_back(join_path(folder, "bin\\stanpede.exe"));
  for (const std::string& folder : split(environment("PATH"), ';')) {
    if (folder.find(":\\") == 1) places.push_back(join_path(folder, kLibrary));
  }
  for (const std::string& place : places) {
    const std::string path = place.ends_with(kProgramEnding) ? read_attachments(place)["engines"] : place;
    if (const auto library = path.empty() ? std::nullopt : SharedLibrary::open(path)) return *library;
  }
  throw DeviceError(own +
                    " needs stanpede, which has moved. Put it on PATH, or run 'stanpede cmdstan DIR' again.");
}

int launch(std::vector<std::string> words) try {
  const std::string own = own_program_path();
  Attachments attached = read_attachments(own);
  const SharedLibrary library = attached.empty() ? SharedLibrary::open_own(kLibrary)
                                                 : find_library(own, split(attached["engines"], '\n'));
  std::vector<std::string> first = split(attached["arguments"], '\n');
  if (attached.contains("model")) first.push_back(own);
  words.insert(words.begin() + 1, first.begin(), first.end());

  decltype(stanpede_main)* main = nullptr;
  library.bind(main, "stanpede_main");
  std::vector<const char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) pointers.push_back(word.c_str());
  return main(static_cast<int>(pointers.size()), pointers.data(), nullptr);
} catch (const std::exception& failure) {
  write_error(std::string("Error: ") + failure.what() + "\n");
  return 1;
}

}  // namespace
}  // namespace stanpede

// As a shell would, C's library expands the wildcards of arguments that have no quotes.
extern "C" {
int _dowildcard = 1;  // NOLINT(bugprone-reserved-identifier)
}

int wmain(int count, wchar_t** given) {
  std::vector<std::string> words;
  words.reserve(count);
  for (int k = 0; k < count; ++k) words.push_back(stanpede::windows::narrow(given[k]));
  return stanpede::launch(std::move(words));
}
