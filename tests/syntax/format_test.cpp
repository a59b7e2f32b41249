#include "syntax/format/format.hpp"

#include <gtest/gtest.h>

#include "platform/files.hpp"
#include "support/errors.hpp"
#include "syntax/format/meaning.hpp"

namespace stanpede::syntax {
namespace {

constexpr FormatOptions kCanonical{.modernize = true, .drop_brackets = true, .add_braces = true};

ParsedProgram checked(const std::string& text, const LoadOptions& options = {}) {
  ParsedProgram program = parse_program({"m.stan", text}, options);
  check_program(program);
  return program;
}

// Also checks that a second formatting changes nothing.
std::string formatted(const std::string& text, const FormatOptions& options = {},
                      const LoadOptions& load = {}) {
  const std::string once = format_program(checked(text, load), options).text;
  EXPECT_EQ(format_program(checked(once, load), options).text, once);
  return once;
}

// The statements of a transformed data block, on one line.
std::string statements(const std::string& text, const FormatOptions& options) {
  std::string line;
  for (const char c : formatted("transformed data { real a; vector[2] v;" + text + "}", options)) {
    if (c != '\n' && (c != ' ' || !line.ends_with(' '))) line += c;
  }
  return line.substr(line.find("v; ") + 3, line.size() - line.find("v; ") - 4);
}

// stanc 2.39 gives the same.
TEST(Format, FollowsStancsLayout) {
  EXPECT_EQ(formatted(R"(functions{real f(data array[,]real x,tuple(int,real) t){return x[1,1]*t.2;}}
data{int<upper=9,lower=0>N;array[N,2]vector[3] x,y;} // sizes
parameters{real<lower=0> a_rather_long_name;


vector[N] another_long_name;}model{for(n in 1:N){if(n>1){a_rather_long_name~normal(-x[n,1][2]^2,1)T[,4];}else{}}
target+=normal_lpdf(another_long_name[2:]|a_rather_long_name+another_long_name[1],a_rather_long_name*3);})"),
            "functions {\n"
            "  real f(data array[,] real x, tuple(int, real) t) {\n"
            "    return x[1, 1] * t.2;\n"
            "  }\n"
            "}\n"
            "data {\n"
            "  int<lower=0, upper=9> N;\n"
            "  array[N, 2] vector[3] x, y;\n"
            "}\n"
            "// sizes\n"
            "parameters {\n"
            "  real<lower=0> a_rather_long_name;\n"
            "  \n"
            "  vector[N] another_long_name;\n"
            "}\n"
            "model {\n"
            "  for (n in 1 : N) {\n"
            "    if (n > 1) {\n"
            "      a_rather_long_name ~ normal(-x[n, 1][2] ^ 2, 1) T[ , 4];\n"
            "    } else {\n"
            "      \n"
            "    }\n"
            "  }\n"
            "  target += normal_lpdf(another_long_name[2 : ] |\n"
            "                        a_rather_long_name + another_long_name[1],\n"
            "                        a_rather_long_name * 3);\n"
            "}\n\n");
}

TEST(Format, KeepsACommentBetweenAnyTwoTokens) {
  const ParsedProgram program = checked(R"(
    functions { real g(real x); real g(real x) return x; void f(real[] a, tuple(int,) b) { return; } }
    data { real<upper=1, lower=0> y[2]; ; }
    model {
      real a = (1 ? -y[1] : ((2))), b; matrix[2, 2] m = [[1, 2], [3, 4]]';
      (a, b) = (m[, 1][1], {1}[1]);
      if (a > 0) a <- 1; else { if (b > 0) print("a", a); else while (0) break; }
      for (x in y) profile("p") { (x) ~ normal(0, 1) T[0, ]; }
      increment_log_prob(normal_log(a, 0, 1) + std_normal_lpdf(a |) + get_lp());
    })");
  for (const std::string comment : {" /* c */ ", " // c\n", "\n\n  /* c\n   * c */\n"}) {
    std::string text;
    for (const Token& token : program.text.tokens) {
      text.append(token.text == "-" && text.ends_with('<') ? "" : comment).append(token.text);
    }
    for (const int width : {20, 78}) {
      for (FormatOptions options : {FormatOptions(), kCanonical}) {
        options.line_length = width;
        EXPECT_EQ(checked(formatted(text, options)).text.asides.size(), program.text.tokens.size() - 1);
      }
    }
  }
}

TEST(Format, KeepsBracketsOnlyAroundOperands) {
  EXPECT_EQ(
      statements("a = (((a + 1)) * (a) - exp((a - 1)) + (v')[(1)] + (-a) ^ 2);", {.drop_brackets = true}),
      "a = (a + 1) * a - exp(a - 1) + (v')[1] + (-a) ^ 2;");
  EXPECT_EQ(statements("real<lower=(1 > 0)> b = (1e3);", {.drop_brackets = true}),
            "real<lower=(1 > 0)> b = 1e3;");
}

TEST(Format, BracesLeaveEachElseWithItsIf) {
  EXPECT_EQ(statements("if (1) if (2) a = 1; else a = 2; if (3) a = 3; else { if (4) a = 4; }",
                       {.add_braces = true}),
            "if (1) { if (2) { a = 1; } else { a = 2; } } if (3) { a = 3; } else if (4) { a = 4; }");
}

TEST(Format, RewritesOlderSyntaxOnRequest) {
  const std::string older = "int n[2]; a <- normal_cdf_log(fabs(a), 0, 1); # why\n a = fabs(1);";
  EXPECT_EQ(statements(older, {}), "int n[2]; a <- normal_cdf_log(fabs(a), 0, 1); # why a = fabs(1);");
  EXPECT_EQ(statements(older, kCanonical),
            "array[2] int n; a = normal_lcdf(abs(a) | 0, 1); // why a = fabs(1);");
  EXPECT_EQ(statements("a = 2 * if_else(a > 0, a + 1, 0) + if_else(1 ? 0 : 1, 1 + 2, 3);", kCanonical),
            "a = 2 * (a > 0 ? a + 1 : 0) + ((1 ? 0 : 1) ? (1 + 2) * 1.0 : 3);");
  EXPECT_EQ(statements(older, {.strip_comments = true}).find("why"), std::string::npos);
}

TEST(Format, KeepsOrInlinesIncludes) {
  const LoadOptions load{.includes = {.stored = {{"part.stan", "real a; // theirs"}}}};
  const std::string text = "data {\n#include part.stan\nreal b; }";
  EXPECT_EQ(formatted(text, {}, load), "data {\n  #include part.stan\n  real b;\n}\n\n");
  EXPECT_EQ(formatted(text, {.inline_includes = true}, load),
            "data {\n  real a; // theirs\n  \n  real b;\n}\n\n");
  EXPECT_THROW(formatted("model { if (1)\n#include part.stan\n}", {}, load), InputError);
}

TEST(Format, ItsSafeguardTellsMeaningsApart) {
  const auto same = [](const std::string& a, const std::string& b) {
    const auto in_model = [](const std::string& text) {
      return checked("model { real x;" + text + "}").tree;
    };
    return same_meaning(*in_model(a), *in_model(b));
  };
  EXPECT_TRUE(same("if (1) x = (1 - 2) - 3.0;", "if (1) { x = 1 - 2 - 3.; }"));
  EXPECT_FALSE(same("x = 1 - (2 - 3);", "x = 1 - 2 - 3;"));
  EXPECT_FALSE(same("x = 1;", "x = 1.0;"));
  EXPECT_FALSE(same("x = 1;", "x += 1;"));
  EXPECT_FALSE(same("vector[2] v;", "vector[3] v;"));
  EXPECT_FALSE(same("x ~ normal(0, 1) T[0, ];", "x ~ normal(0, 1) T[, 0];"));
  EXPECT_FALSE(same("if (1) { if (2) x = 1; } else x = 2;", "if (1) if (2) x = 1; else x = 2;"));
}

TEST(Format, TakesTheSamples) {
  for (const std::string& name : list_folder("samples")) {
    SCOPED_TRACE(name);
    const std::string text = read_text_file("samples/" + name);
    EXPECT_NE(formatted(text), "");
    EXPECT_NE(formatted(text, kCanonical), "");
  }
}

}  // namespace
}  // namespace stanpede::syntax
