// Reads the tables that README.md describes.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

namespace stanpede::library_tables {

struct Row {
  std::string place;       // "tables/special.txt:12"
  std::string expression;  // with the names of `let` replaced
  std::string outcome;     // what follows the arrow
  double tolerance = 0;
};

struct Table {
  std::string functions;  // Stan's text of those that its rows may call
  std::vector<Row> rows;
};

std::vector<std::string> table_names();
Table read_table(const std::string& name);

struct Call {
  std::string code;  // an expression with p[1], p[2], ... for its parameters
  std::vector<double> point;
};

Call call_of(const Row& row);

size_t value_count(const Row& row);

// Empty if these are the row's figures. Otherwise they are given back as text.
std::string mismatch(const Row& row, const std::vector<double>& values, const std::vector<double>& gradient);

// The one family that type-checks and has no implementation.
inline bool is_refused(const std::string& name) { return name.find("laplace") != std::string::npos; }

// Whether to try every row on every target, and every signature, rather than a sample.
inline bool is_exhaustive() { return std::getenv("STANPEDE_TEST_ALL") != nullptr; }

// The identifiers in Stan's text.
std::vector<std::string> words_of(const std::string& text);

}  // namespace stanpede::library_tables
