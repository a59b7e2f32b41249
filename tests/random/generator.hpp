// Random Stan programs, drawn from grammar.txt, and data for them.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace stanpede::random_programs {

// The data's N, J, K and L.
using Sizes = std::array<int, 4>;

struct Case {
  uint64_t seed = 0;
  Sizes sizes{};
  std::string program;  // a statement, or the start or end of a block, on each line
};

// `ending` is the grammar's symbol for what follows the parameters that all programs have.
Case generate(uint64_t seed, const std::string& ending = "ending");

// As JSON. It depends on the seed and the sizes alone.
std::string data_for(const Case& test_case);

}  // namespace stanpede::random_programs
