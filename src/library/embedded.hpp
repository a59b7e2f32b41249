// The text of the library's files. The build generates the definitions.
#pragma once

namespace stanpede::library {

struct EmbeddedFile {
  const char* name;
  const char* text;
};

extern const EmbeddedFile kFiles[];
extern const int kFileCount;

}  // namespace stanpede::library
