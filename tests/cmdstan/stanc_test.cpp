#include "frontends/cmdstan/stanc.hpp"

#include <gmock/gmock.h>

#include "io/scratch_folder.hpp"
#include "platform/names.hpp"
#include "support/errors.hpp"
#include "syntax/ast.hpp"

namespace stanpede::cmdstan {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Stanc : public testing::Test {
 protected:
  Stanc() { make_folder(folder.path("my parts")); }

  // Gives standard output, and keeps standard error and what was thrown.
  std::string run(const std::string& program, std::vector<std::string> words,
                  const std::string& name = "m.stan") {
    folder.write(name, program);
    words.push_back(folder.path(name));
    thrown.clear();
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    try {
      run_stanc(words);
    } catch (const std::exception& error) {
      thrown = error.what();
    }
    warnings = testing::internal::GetCapturedStderr();
    return testing::internal::GetCapturedStdout();
  }

  ScratchFolder folder;
  std::string warnings;
  std::string thrown;
};

// stanc 2.39 gives the same.
TEST_F(Stanc, DescribesAProgram) {
  EXPECT_EQ(
      run("functions { real f(real x) { print(x); return x; } }"
          "data { array[2] tuple(int, complex_vector[3]) t; } parameters { matrix<lower=pi()>[2, 2] m; }"
          "model { f(1) ~ normal(0, 1) T[0, ]; target += normal_cdf(1 | 2, 3); }",
          {"--info"}),
      R"({
  "inputs": {
    "t": {
      "type": [
        { "type": "int", "dimensions": 0 },
        { "type": "complex", "dimensions": 1 }
      ],
      "dimensions": 1
    }
  },
  "parameters": { "m": { "type": "real", "dimensions": 2 } },
  "transformed parameters": {},
  "generated quantities": {},
  "functions": [ "pi", "print" ],
  "distributions": [ "normal_cdf", "normal_lupdf" ],
  "included_files": []
}
)");
}

TEST_F(Stanc, TakesIncludePathsAsEachClientSendsThem) {
  folder.write("my parts/a.stan", "real a;");
  const std::string parts = folder.path("my parts");
  for (std::vector<std::string> words : {std::vector<std::string>{"--include-paths", parts},
                                         {"--include-paths=/absent," + parts},
                                         {"--include-paths=/absent,'" + parts + "'"},
                                         {"--include-paths='" + parts + "'"}}) {
    words.emplace_back("--info");
    EXPECT_THAT(run("data {\n#include a.stan\n}", words),
                HasSubstr((kIsWindows ? R"(my parts\\)" : '"' + parts + '/') + "a.stan\""))
        << thrown;
  }
}

TEST_F(Stanc, PrintsNothingForAFaultyProgramOrCall) {
  const auto fault = [&](const std::string& program, const std::string& flag) {
    EXPECT_EQ(run(program, {"--auto-format", "--filename-in-msg=n.stan", flag}), "");
    return thrown;
  };
  EXPECT_THAT(fault("model {", ""), StartsWith("Syntax error in n.stan:1:7: "));
  EXPECT_THAT(fault("model { a = 1; }", ""), StartsWith("Semantic error in n.stan:1:9: "));
  EXPECT_THAT(fault("", "--warn-pedantik"), HasSubstr("Did you mean '--warn-pedantic'?"));
  EXPECT_THAT(fault("", "--canonicalize=all"), HasSubstr("not 'all'"));
  EXPECT_THAT(fault("", "--max-line-length=0"), HasSubstr("positive"));
  EXPECT_THAT(fault("", "other.stan"), HasSubstr("one program"));
}

TEST_F(Stanc, WarnsPedanticallyOnRequest) {
  run("parameters { real x; }", {"--O1"});
  EXPECT_EQ(warnings, "");
  run("parameters { real x; }", {"--warn-pedantic", "--filename-in-msg=n.stan"});
  EXPECT_THAT(warnings, StartsWith("Warning in n.stan:1:19: The parameter x was declared but was not used"));
}

TEST_F(Stanc, WritesAHeaderThatSaysWhyItIsOfNoUse) {
  run("real f(real x);", {"--o=" + folder.path("f.hpp"), "--allow-undefined"}, "f.stanfunctions");
  EXPECT_THAT(read_text_file(folder.path("f.hpp")), HasSubstr("#error \"stanpede generates no C++"));
}

TEST_F(Stanc, PacksAProgramWithItsIncludes) {
  folder.write("a.stan", "\nreal a;");
  folder.write("2 my-m.stan", "data {\n#include a.stan\nreal b; }");
  EXPECT_EQ(pack_program(folder.path("2 my-m.stan"), {}).model_name, "_2x32my_m_model");
  const PackedProgram packed =
      pack_program(folder.path("2 my-m.stan"), {"--name='n'", "--filename-in-msg=n.stan"});
  EXPECT_EQ(packed.model_name, "n");
  remove_file(folder.path("a.stan"));
  const auto program = unpack_program(packed.text);
  EXPECT_EQ(describe(program->block(syntax::Block::Data)[0].where), folder.path("a.stan") + ":2:6");
  EXPECT_EQ(describe(program->block(syntax::Block::Data)[1].where), "n.stan:3:6");
}

TEST(PackedProgram, ReadsTheFirstFormatAndRefusesDamage) {
  const std::string_view sample =
      "stanpede program 1\n6\nm.stan\n19\ndata {\n#include a\n}\n1\na\n7\nreal x;\n";
  EXPECT_EQ(unpack_program(sample)->block(syntax::Block::Data).size(), 1);
  for (size_t length = 0; length < sample.size(); ++length) {
    EXPECT_THROW(unpack_program(sample.substr(0, length)), InputError) << length;
  }
}

}  // namespace
}  // namespace stanpede::cmdstan
