#include "syntax/ast.hpp"

namespace stanpede::syntax {
namespace {

struct OperatorNames {
  const char* spelling;
  const char* function;
};

// In the order of Operator.
constexpr OperatorNames kOperators[] = {
    {"", ""},
    {"||", "logical_or"},
    {"&&", "logical_and"},
    {"==", "logical_eq"},
    {"!=", "logical_neq"},
    {"<", "logical_lt"},
    {"<=", "logical_lte"},
    {">", "logical_gt"},
    {">=", "logical_gte"},
    {"+", "add"},
    {"-", "subtract"},
    {"*", "multiply"},
    {"/", "divide"},
    {"%", "modulus"},
    {"%/%", "divide"},
    {"\\", "mdivide_left"},
    {".*", "elt_multiply"},
    {"./", "elt_divide"},
    {"^", "pow"},
    {".^", "pow"},
    {"!", "logical_negation"},
    {"-", "minus"},
    {"+", "plus"},
    {"'", "transpose"},
};

constexpr const char* kBlocks[kBlockCount] = {
    "data", "transformed data", "parameters", "transformed parameters", "model", "generated quantities"};

}  // namespace

const char* spelling(Operator op) { return kOperators[static_cast<int>(op)].spelling; }

const char* function_of(Operator op) { return kOperators[static_cast<int>(op)].function; }

const char* spelling(Block block) { return kBlocks[static_cast<int>(block)]; }

}  // namespace stanpede::syntax
