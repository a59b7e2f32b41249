// A variable as a data file holds it, before any program says what it should be.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stanpede::io {

struct Variable {
  std::vector<int> dims;
  std::vector<double> values;  // row-major
  // Why it is no array of numbers, to follow "it ": "is ragged: ...". A file may hold anything under a name
  // that the program does not use, so this is an error only once the variable is read.
  std::string fault;
};

// A tuple "x" is here as a fault, and its members as "x.1", "x.2" and so on.
using Variables = std::map<std::string, Variable>;

// Stands before a name that only looks like a member's, such as the JSON key "b.1".
inline constexpr char kStrayMark = '.';

// " at [2, 3]" for the indexes {1, 2}, and nothing for a scalar.
std::string describe_place(std::span<const int> indexes);

// " at [2, 3]" for an offset among row-major elements.
std::string describe_place(std::span<const int> dims, size_t offset);

// The faults that both formats share.
std::string missing_value_fault(std::string_view spelling, std::string_view place);
std::string text_value_fault(std::string_view text, std::string_view place);

// Throws InputError with the line and column of `offset`, and the text that stands there.
[[noreturn]] void fail_syntax(const std::string& file, std::string_view text, size_t offset,
                              std::string_view message);

}  // namespace stanpede::io
