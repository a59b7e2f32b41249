// Reads grammar.txt, whose head explains the notation.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace stanpede::random_programs {

struct Rule {
  int weight = 0;
  bool grows = false;
  std::string text;
};

using Grammar = std::map<std::string, std::vector<Rule>>;

const Grammar& grammar();

}  // namespace stanpede::random_programs
