// Syntax that Stan has removed. The parser and the checker rewrite it into today's, and record it here.
#pragma once

#include <string>
#include <vector>

#include "support/source.hpp"

namespace stanpede::syntax {

class OlderSyntax {
 public:
  // `form` names what was found, such as "'<-'".
  void record(const Location& where, const std::string& form);

  bool found() const { return !forms_.empty(); }
  // One line for the whole program.
  std::string note() const;

 private:
  Location first_;
  std::vector<std::string> forms_;
};

}  // namespace stanpede::syntax
