#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <random>

#include "io/csv_reader.hpp"
#include "io/csv_writer.hpp"
#include "io/data_file.hpp"
#include "io/json_writer.hpp"
#include "io/run_record.hpp"
#include "io/scratch_folder.hpp"
#include "io/stan_version.hpp"
#include "io/text.hpp"

namespace stanpede::io {
namespace {

using testing::HasSubstr;
using testing::Not;
using Reals = std::vector<double>;

std::string fault_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no fault";
}

Reals reals(const std::string& text, std::vector<int> dims, const std::string& name = "x") {
  return DataFile::from_text(text).reals({name, std::move(dims), "T"});
}

std::string fault_of_reals(const std::string& text, const std::vector<int>& dims,
                           const std::string& name = "x") {
  return fault_of([&] { reals(text, dims, name); });
}

TEST(Data, BothFormatsGiveRowMajorValues) {
  const Reals wanted = {1, 2, 3, 4, 5, 6};
  EXPECT_EQ(reals(R"({"x": [[1, 2, 3], [4, 5, 6]]})", {2, 3}), wanted);
  EXPECT_EQ(reals("x <- structure(c(1, 4, 2, 5, 3, 6), .Dim = c(2, 3))", {2, 3}), wanted);
  EXPECT_EQ(reals("# note\r\n\"x\" <-\r\nstructure(c(1L, 4L, 2L, 5L, 3L, 6L), dim = 2:3, dimnames = "
                  "list(NULL, \"a)\"))",
                  {2, 3}),
            wanted);
  EXPECT_EQ(reals("x = 1:6; y = 2", {6}), wanted);
  EXPECT_EQ(reals("x <- structure(1:8, .Dim = c(2, 2, 2))", {2, 2, 2}), (Reals{1, 5, 3, 7, 2, 6, 4, 8}));
}

TEST(Data, TakesEverySpellingOfANumber) {
  const Reals wanted = {HUGE_VAL, -HUGE_VAL, HUGE_VAL, 1, -0.025, 1e20};
  EXPECT_EQ(reals(R"({"x": ["Inf", -Infinity, 1e999, true, -2.5E-2, 100000000000000000000]})", {6}), wanted);
  EXPECT_EQ(reals("x <- c(Inf, -Inf, 1e999, TRUE, -.25e-1, 1e+20)", {6}), wanted);
  EXPECT_EQ(reals(R"({"x": 0.1000000000000000055511151231257827})", {}), Reals{0.1});
  EXPECT_TRUE(std::isnan(reals(R"({"x": NaN})", {}).at(0)));
  EXPECT_EQ(DataFile::from_text(R"({"x": [3.0, 1e3]})").ints({"x", {2}}), (std::vector{3, 1000}));
}

TEST(Data, IgnoresShapeWhereAWriterCannotShowIt) {
  EXPECT_EQ(reals(R"({"x": [7]})", {}), Reals{7});
  EXPECT_EQ(reals("x <- c(T, F, 0l, 12l)", {4}), (Reals{1, 0, 0, 12}));
  EXPECT_EQ(reals("a <- character(0)\nb <- as.Date('2020-01-01')\nx <- T", {}), Reals{1});
  EXPECT_EQ(reals("x <- 7", {1}), Reals{7});
  EXPECT_EQ(reals(R"({"x": []})", {3, 0}), Reals{});
  EXPECT_EQ(reals("x <- integer(0)", {0, 3}), Reals{});
  EXPECT_EQ(reals("{}", {0}), Reals{});
}

TEST(Data, GathersATuplesMembersFromTheArrayAroundIt) {
  const std::string text =
      R"({"x": [{"1": 1, "2": {"1": [2, 3], "2": 0}}, {"2": {"1": [5, 6], "2": 0}, "1": 4}]})";
  EXPECT_EQ(reals(text, {2}, "x.1"), (Reals{1, 4}));
  EXPECT_EQ(reals(text, {2, 2}, "x.2.1"), (Reals{2, 3, 5, 6}));
  EXPECT_THAT(fault_of_reals(text, {2}, "x.3"), HasSubstr(R"('x' has no member "3")"));
}

TEST(Data, AllowsAnythingUnderANameThatIsNotUsed) {
  EXPECT_EQ(reals(R"({"about": {"a": ["text", null, [1]]}, "x": 1})", {}), Reals{1});
  EXPECT_EQ(reals("names <- c('a', NA)\nframe <- list(a = 1:2)\nx <- 1", {}), Reals{1});
}

TEST(Data, NamesWhatWasDeclaredAndWhatWasFound) {
  EXPECT_EQ(fault_of_reals(R"({"x": [1, 2]})", {3}),
            "data: 'x' is declared as T, of size 3, but it is of size 2");
  EXPECT_THAT(fault_of_reals(R"({"x": [[1, 2, 3], [4, 5, 6]]})", {3, 2}), HasSubstr("looks transposed"));
  EXPECT_THAT(fault_of_reals(R"({"X": 1})", {}), HasSubstr("it is missing\nThe file has 'X'"));
  EXPECT_THAT(fault_of_reals(R"({"x": [[1, 2], [3]]})", {2, 2}), HasSubstr("the array at [2] has length 1"));
  EXPECT_THAT(fault_of_reals(R"({"x": [1, null]})", {2}), HasSubstr("missing value (null) at [2]"));
  EXPECT_THAT(fault_of_reals(R"({"x": [1, "2"]})", {2}), HasSubstr("the text '2' at [2]"));
  EXPECT_THAT(fault_of_reals(R"({"x": 1, "x": 2})", {}), HasSubstr("is given twice"));
  EXPECT_THAT(fault_of_reals("x <- structure(c(1, NA, 3, 4), .Dim = c(2, 2))", {2, 2}),
              HasSubstr("(NA) at [2, 1]"));
  EXPECT_THAT(fault_of([] { DataFile().reals({"x", {}, "real"}); }), HasSubstr("no data was given"));
  EXPECT_THAT(fault_of([] { DataFile::from_text("x <- c(1, 2.5)").ints({"x", {2}}); }),
              HasSubstr("2.5 at [2], which is not an integer"));
  EXPECT_THAT(fault_of([] { DataFile::from_text("x <- 3e9").ints({"x"}); }),
              HasSubstr("outside the range of an int"));
}

TEST(Data, PlacesAFaultOfSyntax) {
  EXPECT_THAT(fault_of_reals("{\"n\": 1,\n \"x\": [1 2]}", {2}), HasSubstr("data:2:10: not valid JSON"));
  EXPECT_THAT(fault_of_reals("{\"x\": [1, 2", {2}), HasSubstr("may be cut short"));
  EXPECT_THAT(fault_of_reals("n <- 2\nx <- c(1 2)", {2}), HasSubstr("data:2:10: expected"));
  EXPECT_THAT(fault_of_reals("x <- 1:2000000000", {2}), HasSubstr("at most 250000000"));
  EXPECT_THAT(fault_of_reals("n <- 2\nx <- rnorm(n)", {2}), HasSubstr("is the R call rnorm(...)"));
  EXPECT_THAT(fault_of_reals("n <- 2\nx <- n", {2}), HasSubstr("data:2:6: expected a number"));
  EXPECT_THAT(fault_of_reals("x <- character(2)", {2}), HasSubstr("text"));
  EXPECT_THAT(fault_of_reals("{\"x\": " + std::string(500, '[') + std::string(500, ']') + "}", {}),
              HasSubstr("nested more than 100 deep"));
}

TEST(Data, EveryBeginningOfAFileIsReadOrRefused) {
  for (const std::string text :
       {R"({"t": [{"1": [1e3, "Inf"], "2": {}}], "x": [[1], [-2]]})",
        "`t` <- c(a = 1, 2:3) # c\nx <- structure(c(1L, -2), .Dim = c(2, 1), class = 'm')"}) {
    for (size_t length = 0; length < text.size(); ++length) {
      EXPECT_NE(fault_of_reals(text.substr(0, length), {2, 1}), "no fault") << length;
    }
    EXPECT_EQ(reals(text, {2, 1}), (Reals{1, -2}));
  }
}

TEST(Data, ReadsFilesWithAByteOrderMark) {
  using namespace std::string_literals;
  const ScratchFolder folder;
  for (const std::string& text : {"\xEF\xBB\xBF{\"x\": 4}"s, "\xFF\xFEx\0=\0\x34\0"s}) {
    EXPECT_EQ(DataFile::load(folder.write("data", text)).reals({"x"}), Reals{4});
  }
}

TEST(Data, DecodesUtf16OrSaysWhereItIsDamaged) {
  using namespace std::string_literals;
  const ScratchFolder folder;
  EXPECT_EQ(read_text_file(folder.write("data", "\xFE\xFF\x20\xAC\xD8\x3D\xDE\0"s)), "\u20AC\U0001F600");
  for (const std::string& text : {"\xFF\xFEx\0\x3D\xD8x\0"s, "\xFF\xFEx\0y"s}) {
    EXPECT_THAT(fault_of([&] { read_text_file(folder.write("data", text)); }),
                HasSubstr("begins as UTF-16, but is not that at byte 5"));
  }
}

TEST(Points, MustHaveTheModelsDimension) {
  const ScratchFolder folder;
  const PointsFile file(folder.write("points.json", "[[1, 2], [3, 4]]"));
  EXPECT_EQ(file.points(2), (std::vector<Reals>{{1, 2}, {3, 4}}));
  EXPECT_THAT(fault_of([&] { file.points(3); }), HasSubstr("a list of 3 unconstrained values"));
  EXPECT_EQ(PointsFile(folder.write("points.json", "[[], []]")).points(0).size(), 2);
}

TEST(Json, KeepsTextAsTextAndNumbersExact) {
  EXPECT_EQ(json_string("a\"\\\n\x01é"), R"("a\"\\\n\u0001é")");
  EXPECT_EQ(json_string("\xE9"), "\"\uFFFD\"");
  EXPECT_EQ(json_string("\xE2\x82\"a"), "\"\uFFFD\uFFFD\\\"a\"");
  const std::string text = json_object([](JsonWriter& json) {
    json.member("x", Reals{0.1 + 0.2, 1e6, NAN, -HUGE_VAL});
    json.key("more").object([&] {
      json.member("seconds", Rounded{1.23456});
      json.member("usable", true);
    });
  });
  EXPECT_EQ(text, R"({"x": [0.30000000000000004, 1000000, "NaN", "-Inf"],
 "more": {"seconds": 1.235, "usable": true}}
)");
}

RunRecord sample_run() {
  const Setting adapt = Setting::group("adapt", {{"engaged", true},
                                                 {"gamma", 0.05},
                                                 {"delta", 0.8},
                                                 {"kappa", 0.75},
                                                 {"t0", 10},
                                                 {"init_buffer", 75},
                                                 {"term_buffer", 50},
                                                 {"window", 25}});
  const Setting algorithm = Setting::choice("algorithm", "hmc",
                                            {Setting::choice("engine", "nuts", {{"max_depth", 10}}),
                                             Setting::choice("metric", "diag_e"),
                                             {"stepsize", 1},
                                             {"stepsize_jitter", 0}});
  return {
      .method = Setting::choice(
          "method", "sample",
          {{"num_samples", 10}, {"num_warmup", 1000}, {"save_warmup", false}, {"thin", 1}, adapt, algorithm}),
      .version = "0.1.0",
      .model = "line",
      .data_file = "my data.json",
      .init = "2",
      .device = "cuda:0",
      .device_name = "NVIDIA H200",
      .start_time = "2026-01-02 03:04:05 UTC",
      .seed = 7,
      .id = 2};
}

// Ten rows, of which `kept` stay.
std::string write_chain(const std::string& path, const RunRecord& run, int kept) {
  CsvWriter writer(path, head_comments(run),
                   {"lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__",
                    "energy__", "b.1", "b.2"});
  writer.write_comments(adaptation_comments(0.5, Reals{1.5, 2e-7}, MetricForm::Diagonal));
  for (double i = 1; i <= 10; ++i)
    writer.write_row(Reals{-i, 0.875, 0.5, 2, 3, 0, i + 1, 1 / i, i < 10 ? 1e6 * i : NAN});
  writer.cut(kept, head_comments(run));
  writer.write_comments(timing_comments(1.25, 1e-5));
  writer.flush();
  return read_text_file(path);
}

Reals first_column(const std::string& path) {
  CsvReader reader(path);
  Reals values(reader.draws());
  reader.read_columns(std::array{std::span(values)});
  return values;
}

// Files of this format are in users' hands. A new format gets a new sample, and the reader keeps this one.
TEST(Csv, WritesFormatOne) {
  const ScratchFolder folder;
  std::string sample = read_text_file("samples/format-1.csv");
  // The version of Stan is no part of the format.
  const std::string key = "stan_version_minor = ";
  sample.replace(sample.find(key) + key.size(), 2, std::to_string(kStanMinor));
  EXPECT_EQ(write_chain(folder.path("chain.csv"), sample_run(), 10), sample);
}

TEST(Csv, ReadsFormatOneAFewColumnsAtATime) {
  CsvReader reader("samples/format-1.csv");
  ASSERT_EQ(reader.draws(), 10);
  EXPECT_EQ(reader.facts().count("max_depth"), 10);
  EXPECT_EQ(reader.columns().back(), "b.2");
  Reals a(10), b(10), c(10);
  for (int block = 0; block < 3; ++block)
    reader.read_columns(std::array{std::span(a), std::span(b), std::span(c)});
  EXPECT_EQ(a[0], 2);
  EXPECT_EQ(b[2], 1.0 / 3);
  EXPECT_TRUE(std::isnan(c[9]));
}

TEST(Csv, CutsARunThatStoppedEarly) {
  const ScratchFolder folder;
  EXPECT_THAT(write_chain(folder.path("chain.csv"), sample_run(), 3), HasSubstr("3000000\n# \n#  Elapsed"));
  EXPECT_EQ(first_column(folder.path("chain.csv")), (Reals{-1, -2, -3}));
}

TEST(Csv, RoundsAsPrintfDoes) {
  std::mt19937_64 random(1);
  Reals values{0, -0.0, 0.5, 2.5, 1e-4, 9.99999995e-5, 1e8, 99999999.5, 5e-324, -1.7976931348623157e308};
  for (int k = 0; k < 1000; ++k) values.push_back(std::ldexp(static_cast<double>(random()), k % 160 - 140));
  for (int digits = 1; digits <= 18; ++digits) {
    for (const double value : values) {
      std::array<char, 32> expected{};
      std::snprintf(expected.data(), expected.size(), "%.*g", digits, value);
      std::string text;
      append_rounded(text, value, digits);
      ASSERT_EQ(text, expected.data());
    }
  }
}

TEST(Csv, NeverReplacesAFile) {
  const ScratchFolder folder;
  const std::string path = folder.write("chain.csv", "precious");
  EXPECT_THAT(fault_of([&] { write_chain(path, sample_run(), 10); }), HasSubstr("cannot write"));
  EXPECT_EQ(read_text_file(path), "precious");
}

TEST(Csv, KeepsNamesFromPassingForSettings) {
  const ScratchFolder folder;
  RunRecord settings = sample_run();
  settings.data_file = "a\n# thin = 5, fixed_param";
  const std::string text = write_chain(folder.path("chain.csv"), settings, 10);
  EXPECT_THAT(text, Not(HasSubstr("thin = 5")));
  EXPECT_THAT(text, Not(HasSubstr("fixed_param")));
}

TEST(Csv, LeavesOutSavedWarmupAndARowThatWasCutShort) {
  const ScratchFolder folder;
  const std::string settings = "# num_warmup = 3\r\n# save_warmup = true\r\n# thin = 2 (Default)\r\n";
  EXPECT_EQ(
      first_column(folder.write("a.csv", settings + "\"x\",y\r\n1,0\r\n2,0\r\n# c\r\n3,0\r\n\r\n4,0\r\n5")),
      (Reals{3, 4}));
}

TEST(Csv, TakesALastRowOnlyIfSomethingShowsItsEnd) {
  const ScratchFolder folder;
  for (const char* ending : {"\n", "\r", ",", " "})
    EXPECT_EQ(first_column(folder.write("a.csv", std::string("x,y\n1,2\n3,4") + ending)), (Reals{1, 3}));
  const std::string cut = folder.write("a.csv", "x,y\n1,2\n3,4");
  EXPECT_EQ(first_column(cut), Reals{1});
  EXPECT_EQ(CsvReader(cut).facts().cut_line, 3);
}

TEST(Csv, TakesTheSeparatorFromTheHeader) {
  const ScratchFolder folder;
  for (const char* text :
       {"\"b[1,2]\",y\n1.5,2\n-3,4.25\n", "b[1,2],y,\n1.5,2,\n-3,4.25,", "b[1,2],\ty\n1.5,\t2\n-3,\t4.25\n",
        "b[1,2]\ty\n1.5\t2\n-3\t4.25\n", "# a = 1;\nb[1,2];y\n1,5;2\n;\n-3;4,25\n"}) {
    CsvReader reader(folder.write("a.csv", text));
    ASSERT_EQ(reader.columns(), (std::vector<std::string>{"b[1,2]", "y"})) << text;
    Reals b(reader.draws()), y(reader.draws());
    reader.read_columns(std::array{std::span(b), std::span(y)});
    EXPECT_EQ(b, (Reals{1.5, -3})) << text;
    EXPECT_EQ(y, (Reals{2, 4.25})) << text;
  }
}

TEST(Csv, NamesTheLineOfAFault) {
  const ScratchFolder folder;
  const auto fault = [&](const char* text) {
    return fault_of([&] { first_column(folder.write("a.csv", text)); });
  };
  EXPECT_THAT(fault("x,y\n1,2\n3\n"), HasSubstr("a.csv:3: this row has 1 value, but line 1 names 2 columns"));
  EXPECT_THAT(fault("My fit\nx,y\n"), HasSubstr("a.csv:2: this row has 2 values, but line 1 names 1 column"));
  EXPECT_THAT(fault("x,y\none,2\n"), HasSubstr("a.csv:2: the column 'x' has 'one'"));
  EXPECT_THAT(fault("x,y\n#,\n#N/A,2\n"), HasSubstr("a.csv:3: the column 'x' has '#N/A'"));
  EXPECT_THAT(fault("x,y\n#note\n# 0.5, 2\n#WERT!,2\n"), HasSubstr("a.csv:4: the column 'x' has '#WERT!'"));
  EXPECT_THAT(fault("1,2\n3,4\n"), HasSubstr("a.csv:1: expected the names"));
  EXPECT_THAT(fault("x\ty\n1,234\t2\n"), HasSubstr("a.csv:2: the column 'x' has '1,234'"));
  EXPECT_THAT(fault("x;y\n1.234,5;2\n"), HasSubstr("a.csv:2: the column 'x' has '1.234,5'"));
  EXPECT_THAT(fault(""), HasSubstr("no line of column names"));
}

TEST(Csv, ShowsColumnsAsStanWritesThem) {
  EXPECT_EQ(display_name("theta.1.12"), "theta[1,12]");
  EXPECT_EQ(display_name("x.3:2.1.real"), "x[3].2[1].real");
  EXPECT_EQ(variable_name("x:2.1"), "x");
}

}  // namespace
}  // namespace stanpede::io
