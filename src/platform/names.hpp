// How this system spells paths and the names of files. Paths are UTF-8 on Windows too.
#pragma once

#include <string>
#include <string_view>

namespace stanpede {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

inline constexpr std::string_view kSeparators = kIsWindows ? "/\\" : "/";
inline constexpr const char* kProgramEnding = kIsWindows ? ".exe" : "";
inline constexpr const char* kLibraryEnding = kIsWindows ? ".dll" : ".so";

// "some/" for "some/model.stan", and nothing for "model.stan".
std::string folder_part(std::string_view path);

// "model.stan" for both.
std::string_view name_part(std::string_view path);

// "libNAME.so" or "NAME.dll".
std::string library_file(std::string_view name);

}  // namespace stanpede
