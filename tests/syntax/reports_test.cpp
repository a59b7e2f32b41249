// Which programs are accepted, and the exact words for those that are not.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "platform/files.hpp"
#include "syntax/limits.hpp"
#include "syntax/loading.hpp"

namespace stanpede::syntax {
namespace {

// In a file of reports, empty lines separate cases. A case is a program in lines that start with "> ", then
// what is reported for it, if anything. With STANPEDE_UPDATE_REPORTS set, the test writes the file anew.
std::string with_actual_reports(const std::string& cases) {
  std::string actual, program;
  for (size_t start = 0; start <= cases.size();) {
    const size_t end = std::min(cases.find('\n', start), cases.size());
    const std::string line = cases.substr(start, end - start);
    start = end + 1;
    if (line.starts_with("> ")) {
      program += line.substr(2) + "\n";
      actual += line + "\n";
    } else if (line.empty() && !program.empty()) {
      const std::string text = report(std::exchange(program, {}));
      actual += text.empty() ? "\n" : text + "\n\n";
    }
  }
  return actual.substr(0, actual.size() - 1);
}

class Reports : public testing::TestWithParam<const char*> {};

TEST_P(Reports, AreAsRecorded) {
  const std::string path = join_path("reports", GetParam());
  const std::string recorded = read_text_file(path);
  const std::string actual = with_actual_reports(recorded);
  if (std::getenv("STANPEDE_UPDATE_REPORTS")) write_file(path, actual);
  EXPECT_EQ(actual, recorded);
}

INSTANTIATE_TEST_SUITE_P(Files, Reports,
                         testing::Values("accepted.txt", "older.txt", "grammar.txt", "types.txt",
                                         "calls.txt"));

bool says(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int k = 0; k < count; ++k) all += text;
  return all;
}

TEST(Limits, DeepNestingIsRefusedAndNearlyAsDeepIsNot) {
  const std::vector<std::pair<std::string, std::string>> shapes = {
      {"(", ")"}, {"{", "}"}, {"-", ""}, {"exp(", ")"}, {"1 ? ", " : 1"}, {"2 ^ ", ""}, {"(", ",)"}};
  for (const auto& shape : shapes) {
    const auto nested = [&](int depth) {
      return report("model { print(" + repeated(shape.first, depth) + "1" + repeated(shape.second, depth) +
                    "); }");
    };
    EXPECT_EQ(nested(kMaxNesting - 2), "") << shape.first;
    EXPECT_TRUE(says(nested(100 * kMaxNesting), "nested more than 400 deep")) << shape.first;
  }
  for (const char* start : {"{", "if (1) ", "if (1) ; else { ", "while (1) ", "tuple("}) {
    EXPECT_TRUE(says(report("model {" + repeated(start, 100 * kMaxNesting)), "nested more than 400 deep"))
        << start;
  }
}

TEST(Limits, LongChainsOfOperatorsAreRefused) {
  for (const auto& [link, most] : {std::pair(" + 1", kMaxChainLinks), std::pair(" ? 1 : 1", kMaxChoices)}) {
    const auto chain = [&](int length) {
      return report("model { print(1" + repeated(link, length) + "); }");
    };
    EXPECT_EQ(chain(most), "");
    EXPECT_TRUE(says(chain(most + 1), "chains more than " + std::to_string(most) + " operators"));
  }
  const auto else_ifs = [](int length) {
    return report("model { if (1) ;" + repeated(" else if (1) ;", length) + " }");
  };
  EXPECT_EQ(else_ifs(kMaxChoices), "");
  EXPECT_TRUE(says(else_ifs(kMaxChoices + 1), "more than 5000 else-ifs"));
  for (const char* link : {"'", "[:]"}) {
    const auto chain = [&](int length) {
      return report("model { print([1]" + repeated(link, length) + "); }");
    };
    EXPECT_EQ(chain(kMaxExpressionHeight - 2), "");
    EXPECT_TRUE(says(chain(100 * kMaxExpressionHeight), "more than 1000 levels of operators"));
  }
}

TEST(Limits, AHugeProgramIsRefused) {
  EXPECT_EQ(report(std::string(kMaxSourceBytes + 1, ' ')),
            "m.stan is too long: a program may have 16 MB. Move its numbers to the data file.");
  EXPECT_TRUE(says(report(std::string(kMaxTokens + 1, ';')), "a program may have 2000000 tokens"));
}

TEST(Limits, AProgramCutAnywhereIsAcceptedOrRefused) {
  const std::string text = read_text_file("samples/tour.stan");
  ASSERT_EQ(report(text), "");
  for (size_t length = 0; length < text.size(); length += 3) {
    const std::string said = report(text.substr(0, length));
    EXPECT_TRUE(said.empty() || said.starts_with("m.stan:")) << said;
  }
}

class Files : public testing::Test {
 protected:
  Files() { make_folder(folder_ + "/parts"); }
  ~Files() override { std::filesystem::remove_all(folder_); }

  void write(const std::string& name, const std::string& text) { write_file(join_path(folder_, name), text); }

  // The first line of the error, without the folder.
  std::string error_for(const std::string& bytes) {
    write("model.stan", bytes);
    try {
      std::vector<std::string> notes;
      load_program(join_path(folder_, "model.stan"), notes);
      return "";
    } catch (const InputError& error) {
      const std::string text = error.what();
      return text.substr(folder_.size() + 1, text.find('\n') - folder_.size() - 1);
    }
  }

 private:
  std::string folder_ = testing::TempDir() + "stanpede-syntax-" + std::to_string(getpid());
};

TEST_F(Files, IncludeLooksBesideTheModelThenBesideTheIncludingFile) {
  write("parts/outer.stan", "#include first.stan\n#include <second.stan>");
  write("first.stan", "real a;");
  write("parts/first.stan", "hidden by the other");
  write("parts/second.stan", "real b;");
  EXPECT_EQ(error_for("model {\n  #include \"parts/outer.stan\"\n  a = b; }"), "");
}

TEST_F(Files, ANameThatStartsWithASlashLiesBesideTheModel) {
  write("parts/outer.stan", "#include /parts/inner.stan\nreal b;");
  write("parts/inner.stan", "real a;");
  EXPECT_EQ(error_for("model {\n#include /parts/outer.stan\na = b; }"), "");
}

TEST_F(Files, AFileOfFunctionsIsIncludedOnce) {
  write("one.stanfunctions", "real one() { return 1; }");
  EXPECT_EQ(error_for("functions {\n#include one.stanfunctions\n#include /one.stanfunctions\n}"), "");
}

TEST_F(Files, AnErrorInAnIncludedFileNamesIt) {
  write("parts/bad.stan", "\nreal a = b;");
  EXPECT_EQ(error_for("model {\n#include parts/bad.stan\n}"), "parts/bad.stan:2:10: unknown variable 'b'");
}

TEST_F(Files, EndlessIncludesAreRefused) {
  EXPECT_EQ(error_for("#include model.stan"), "model.stan:1:10: 'model.stan' includes itself");
  for (int k = 0; k < 2 * kMaxIncludeDepth; ++k)
    write(std::to_string(k), "#include " + std::to_string(k + 1));
  EXPECT_EQ(error_for("#include 0"), "31:1:10: #include is nested more than 32 deep");
}

TEST_F(Files, EncodingsAndLineEndsWorkOrAreNamed) {
  const std::string misspelt = "model.stan:3:7: unknown variable 'y'";
  EXPECT_EQ(error_for("\xEF\xBB\xBFmodel {\r\n// one\r\nprint(y); }"), misspelt);
  EXPECT_EQ(error_for("model {\r// one\rprint(y); }"), misspelt);
  EXPECT_EQ(error_for("model {\n// caf\xE9 in Latin-1\nprint(y); }"), misspelt);
  std::string wide;
  for (const char c : std::string("model {\r\n\r\nprint(y); }")) wide += {c, '\0'};
  EXPECT_EQ(error_for("\xFF\xFE" + wide), misspelt);
  EXPECT_EQ(error_for(wide), "model.stan:1:2: this file is not UTF-8 text");
  EXPECT_EQ(error_for("model { real x = \xE2\x88\x92"
                      "1; }"),
            "model.stan:1:18: unexpected character U+2212");
  EXPECT_EQ(error_for("model { real \xE9; }"), "model.stan:1:14: unexpected byte 0xE9");
}

}  // namespace
}  // namespace stanpede::syntax
