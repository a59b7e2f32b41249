// Program text and positions in it.
#pragma once

#include <memory>
#include <string>

namespace stanpede {

struct SourceFile {
  std::string name;
  std::string text;
};

// Lines and columns count from 1; columns and lengths are in bytes. Without a file, a location is unknown.
struct Location {
  std::shared_ptr<const SourceFile> file;
  int line = 0;
  int column = 0;
  int length = 1;
};

// "model.stan:12:5"
std::string describe(const Location& where);

// The numbered source line, and under it a caret at the location.
std::string excerpt(const Location& where);

}  // namespace stanpede
