// Runs the program as a user does.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <sstream>
#include <thread>

#include "cli/process.hpp"
#include "io/csv_reader.hpp"
#include "io/data_file.hpp"
#include "io/scratch_folder.hpp"
#include "platform/names.hpp"

namespace stanpede {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

// The posterior of p is beta(4, 2).
constexpr const char* kCoin = R"(
data { int N; array[N] int<lower=0, upper=1> y; }
parameters { real<lower=0, upper=1> p; }
transformed parameters { real odds = p / (1 - p); }
model { y ~ bernoulli(p); }
generated quantities { int toss = bernoulli_rng(p); })";

class Commands : public testing::Test {
 protected:
  Commands() {
    folder.write("coin.stan", kCoin);
    folder.write("coin.json", R"({"N": 4, "y": [1, 1, 0, 1]})");
  }

  // In the scratch folder. Words are split at spaces.
  Process start(const std::string& line) const {
    std::istringstream stream(line);
    Words words = {STANPEDE_PROGRAM};
    for (std::string word; stream >> word;) words.push_back(word);
    return start_process(words, folder.path());
  }

  // Gives the exit status, and keeps what was printed.
  int finish(Process child) {
    const int status = finish_process(child);
    out = text("out");
    err = text("err");
    return status;
  }

  int run(const std::string& line) { return finish(start(line)); }
  int sample_coin(const std::string& flags) {
    return run("sample coin.stan --data coin.json --device cpu " + flags);
  }
  int sample_program(const std::string& program, const std::string& flags = "") {
    folder.write("model.stan", program);
    return run("sample model.stan --device cpu --seed 1 --output fit " + flags);
  }

  std::string text(const std::string& name) const { return read_text_file(folder.path(name)); }
  Words files(const std::string& name) const { return list_folder(folder.path(name)); }
  int draws(const std::string& name) const { return io::CsvReader(folder.path(name)).draws(); }
  std::string rows(const std::string& name) const {
    const std::string all = text(name);
    return all.substr(0, all.find("#  Elapsed")).substr(all.find("lp__"));
  }

  // From the summary table.
  double mean_of(const std::string& name) const {
    return std::stod(out.substr(out.find("\n" + name + " ") + name.size() + 1));
  }

  // Two chains of 1,000 draws, where `row` gives the values.
  void write_chains(const std::string& head,
                    const std::function<std::string(int chain, int draw)>& row) const {
    for (int chain = 0; chain < 2; ++chain) {
      std::string lines = head + "\n";
      for (int draw = 0; draw < 1000; ++draw) lines += row(chain, draw) + "\n";
      folder.write(fmt::format("c{}.csv", chain), lines);
    }
  }

  ScratchFolder folder;
  std::string out;
  std::string err;
};

TEST_F(Commands, AWrongCallHasStatusTwo) {
  for (const char* line :
       {"", "fit", "sample", "sample coin.stan --chains 0", "sample coin.stan --draws 1.5",
        "sample coin.stan --adapt-delta 1", "sample coin.stan --seed -1", "sample coin.stan --what",
        "sample coin.stan --init -1", "sample coin.stan --init a --init b", "evaluate coin.stan",
        "bench coin.stan --data coin.json --device tpu"}) {
    EXPECT_EQ(run(line), 2) << line;
    EXPECT_TRUE(err.starts_with("error: ") && out.empty()) << line;
  }
  EXPECT_EQ(run("sample --help"), 0);
  EXPECT_THAT(out, HasSubstr("Example:"));
}

TEST_F(Commands, EachCommandHasHelpWithAnExample) {
  ASSERT_EQ(run("--help"), 0);
  std::istringstream list(out.substr(out.find("Commands:\n") + 10));
  int commands = 0;
  for (std::string name, help; list >> name && std::getline(list, help); ++commands) {
    EXPECT_EQ(run(name + " --help"), 0);
    EXPECT_THAT(out, HasSubstr("Example:\n  stanpede " + name));
  }
  EXPECT_GE(commands, 10);
  EXPECT_EQ(run("--version"), 0);
  EXPECT_THAT(out, ContainsRegex("^stanpede [0-9]+\\.[0-9]+\\.[0-9]+\n$"));
}

TEST_F(Commands, BashCompletesCommandsOptionsAndChoices) {
  if (kIsWindows) GTEST_SKIP() << "there is no bash";
  ASSERT_EQ(run("completion bash"), 0);
  folder.write("try.sh", out + R"(
    offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _stanpede "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"; }
    offer stanpede s; offer stanpede sample m.stan --ke; offer stanpede sample --format ''; offer stanpede completion f)");
  ASSERT_EQ(std::system(fmt::format("cd {} && bash try.sh > offers", folder.path()).c_str()), 0);
  EXPECT_EQ(text("offers"), "sample summary\n--keep\ncsv arrow\nfish\n");
}

TEST_F(Commands, NoColorTurnsColorOffOnATerminal) {
  if (kIsWindows) GTEST_SKIP() << "there is no pseudo-terminal";
  const auto error_on_terminal = [&](const char* no_color) {
    const std::string command =
        fmt::format("TERM=xterm NO_COLOR={} script -qc '\"{}\" fit' /dev/null > {} < /dev/null", no_color,
                    STANPEDE_PROGRAM, folder.path("shown"));
    EXPECT_EQ(std::system(command.c_str()), 0);
    return text("shown");
  };
  EXPECT_THAT(error_on_terminal(""), HasSubstr("\033[1;31merror:"));
  EXPECT_THAT(error_on_terminal("1"), testing::StartsWith("error:"));
}

TEST_F(Commands, AMissingDeviceIsRefusedAndNotSwapped) {
  EXPECT_EQ(run("sample coin.stan --data coin.json --device cuda:99"), 3);
  EXPECT_FALSE(path_exists(folder.path("coin-fit")));
}

TEST_F(Commands, CheckNeedsNoData) {
  EXPECT_EQ(run("check coin.stan"), 0);
  folder.write("bad.stan", "model {\n  y ~ normal(0, 1);\n}");
  EXPECT_EQ(run("check bad.stan"), 1);
  EXPECT_THAT(err, HasSubstr("bad.stan:2:3"));
  EXPECT_EQ(run("check absent.stan"), 1);
  EXPECT_THAT(err, HasSubstr("cannot read 'absent.stan'"));
}

TEST_F(Commands, EvaluatePrintsEachPointOrItsError) {
  folder.write("model.stan", R"(parameters { real x; }
    model { print("at ", x); if (x < 0) reject("\x", x); target += -x * x; } generated quantities { real y = 1 / x; })");
  folder.write("points.json", "[[0.5], [-1], [0]]");
  ASSERT_EQ(run("evaluate model.stan --points points.json --device cpu"), 0) << err;
  EXPECT_THAT(out, HasSubstr("{\"device\": \"cpu\",\n \"columns\": [\"x\", \"y\"],"));
  EXPECT_THAT(out, HasSubstr(R"({"log_density": -0.25, "gradient": [-1], "outputs": [0.5, 2]})"));
  EXPECT_THAT(
      out, ContainsRegex(R"("log_density": "-Inf", "gradient": \["NaN"].*"error": "model.stan:2.*\\\\x-1)"));
  EXPECT_THAT(out, HasSubstr(R"("outputs": [0, "Inf"])"));
  EXPECT_THAT(err, HasSubstr("at 0.5\n"));
}

TEST_F(Commands, EvaluateGivesHessiansThatFitInMemory) {
  folder.write("model.stan", R"(data { int N; } parameters { vector[N] x; }
    model { print("at ", x[1]); if (x[1] < 0) reject("below"); target += x[1]^3 * x[2]; })");
  folder.write("points.json", "[[2, 5], [-1, 0]]");
  folder.write("data.json", R"({"N": 2})");
  const std::string line = "evaluate model.stan --data data.json --points points.json --hessian --device cpu";
  ASSERT_EQ(run(line), 0) << err;
  EXPECT_THAT(out, HasSubstr(R"("gradient": [60, 8], "outputs": [2, 5], "hessian": [[60, 12], [12, 0]]},)"));
  EXPECT_THAT(out, HasSubstr(R"("hessian": [["NaN", "NaN"], ["NaN", "NaN"]]}]})"));
  EXPECT_EQ(err.find("at 2"), err.rfind("at 2"));
  folder.write("points.json", "[]");
  folder.write("data.json", R"({"N": 2000000})");
  EXPECT_EQ(run(line), 1);
  EXPECT_THAT(err, HasSubstr("not enough memory for a Hessian of 2000000 by 2000000"));
}

TEST_F(Commands, ExplainGivesTheDeviceItsReasonAndTheKernels) {
  ASSERT_EQ(run("explain coin.stan --data coin.json --json"), 0) << err;
  EXPECT_THAT(
      out,
      ContainsRegex(
          R"("device": "cpu",[[:space:]]+"reason": "A typical fit should take .* Even the fastest GPU)"));
  EXPECT_THAT(out,
              ContainsRegex(
                  R"("kernels": .."device": "cpu", "lines": .[0-9, ]*5., "parallel_iterations": [0-9]+[}])"));
  ASSERT_EQ(run("explain coin.stan --data coin.json --device cpu --measure"), 0) << err;
  EXPECT_THAT(out, HasSubstr("It was named by --device."));
  EXPECT_THAT(out, ContainsRegex("side by side +measured +lines"));
  EXPECT_THAT(out, HasSubstr("Measured: one gradient of 4 chains takes"));
}

TEST_F(Commands, BenchTimesAGradientAndDumpsNumberedFiles) {
  ASSERT_EQ(run("bench coin.stan --data coin.json --device cpu --chains 3 --json --dump ir"), 0) << err;
  const io::DataFile json = io::DataFile::from_text(out);
  EXPECT_THAT(json.ints({"chains"}), ElementsAre(3));
  EXPECT_GT(json.reals({"compile_seconds"}).at(0), 0);
  EXPECT_GT(json.reals({"seconds_per_gradient"}).at(0), 0);
  EXPECT_THAT(files("ir"), testing::Contains(testing::StartsWith("001-")));
  EXPECT_THAT(files("ir"), testing::Contains(testing::StartsWith("005-")));
}

TEST_F(Commands, DevicesListsTheCpu) {
  ASSERT_EQ(run("devices --json"), 0);
  EXPECT_THAT(
      out,
      ContainsRegex(R"(\{"id": "cpu", "name": "[^"]+", "usable": true, "float64": true, "reason": ""[}])"));
}

TEST_F(Commands, SampleFitsAModelAndSummaryRepeatsItsTable) {
  ASSERT_EQ(sample_coin("--seed 1 --draws 2e3"), 0) << err;
  EXPECT_NEAR(mean_of("p"), 2.0 / 3, 0.015);
  EXPECT_NEAR(mean_of("toss"), 2.0 / 3, 0.025);
  EXPECT_THAT(out, Not(HasSubstr("warning")));
  EXPECT_THAT(err,
              ContainsRegex("^Sampling 4 chains on cpu [^\r\033]*4 chains of 2000 draws in 'coin-fit'.\n$"));
  EXPECT_EQ(draws("coin-fit/chain-4.csv"), 2000);
  EXPECT_THAT(text("coin-fit/chain-3.csv"), HasSubstr("# stanpede_device = cpu\n"));
  EXPECT_THAT(text("coin-fit/chain-3.csv"), HasSubstr("divergent__,energy__,p,odds,toss\n"));
  const std::string table = out;
  EXPECT_EQ(run("summary coin-fit"), 0);
  EXPECT_EQ(out, table);
}

TEST_F(Commands, AVeryLongFitThinsItsTableButCountsEveryDivergence) {
  const char* walled = "parameters { real a; } model { a ~ std_normal(); if (a > 3) target += -1e6; }";
  const auto divergences = [&] {
    const size_t end = out.find(" ended in a divergence");
    const size_t start = out.rfind('\n', end);
    return out.substr(start, end - start);
  };
  for (const std::string format : {"csv", "arrow"}) {
    ASSERT_EQ(sample_program(walled, "--chains 2 --draws 100001 --overwrite --format " + format), 0) << err;
    EXPECT_THAT(out, HasSubstr("one draw in 2"));
    EXPECT_NEAR(mean_of("a"), -0.0044, 0.015);
    const std::string counted = divergences();
    EXPECT_THAT(counted, HasSubstr(" of 200002 draws"));
    ASSERT_EQ(run("summary fit"), 0);
    EXPECT_THAT(out, Not(HasSubstr("one draw in")));
    EXPECT_EQ(divergences(), counted);
  }
}

TEST_F(Commands, ASeedFixesTheDrawsAtAnyCountOfThreads) {
  ASSERT_EQ(sample_coin("--seed 5 --draws 50 --threads 1"), 0) << err;
  ASSERT_EQ(sample_coin("--seed 5 --draws 50 --threads 8 --chains 2"), 0);
  ASSERT_EQ(sample_coin("--seed 6 --draws 50 --thin 7"), 0);
  EXPECT_EQ(rows("coin-fit/chain-2.csv"), rows("coin-fit-2/chain-2.csv"));
  EXPECT_NE(rows("coin-fit/chain-1.csv"), rows("coin-fit/chain-2.csv"));
  EXPECT_EQ(draws("coin-fit-3/chain-1.csv"), 8);
}

TEST_F(Commands, EarlierDrawsAreReplacedOnlyOnRequestAndOnlyByASoundRun) {
  ASSERT_EQ(sample_coin("--output fit --draws 5"), 0) << err;
  folder.write("fit/chain-notes.csv", "mine");
  const std::string before = text("fit/chain-1.csv");
  EXPECT_EQ(sample_coin("--output fit"), 1);
  EXPECT_THAT(err, HasSubstr("--overwrite"));
  folder.write("bad.json", R"({"N": 2, "y": [1, 2]})");
  EXPECT_EQ(run("sample coin.stan --data bad.json --output fit --overwrite"), 1);
  EXPECT_THAT(err, HasSubstr("y[2]"));
  EXPECT_EQ(text("fit/chain-1.csv"), before);
  EXPECT_EQ(sample_coin("--output fit --overwrite --chains 1"), 0);
  EXPECT_THAT(files("fit"),
              ElementsAre("chain-1.csv", "chain-notes.csv", "stanpede-fit.json", "chain-1_config.json",
                          "chain-1_metric.json", "stanpede-checkpoint.bin"));
}

TEST_F(Commands, KeepAndDropChooseColumnsAndLeaveTheirValues) {
  const auto row_of = [&](const std::string& name) {
    const size_t start = out.find("\n" + name + " ");
    if (start == std::string::npos) return std::string();
    std::string row = out.substr(start, out.find('\n', start + 1) - start);
    std::erase(row, ' ');
    return row;
  };
  ASSERT_EQ(sample_coin("--seed 1 --draws 50"), 0) << err;
  const std::string toss = row_of("toss");
  ASSERT_EQ(sample_coin("--seed 1 --draws 50 --keep toss,lp__ --keep p --output kept"), 0) << err;
  EXPECT_THAT(text("kept/chain-1.csv"), HasSubstr("energy__,p,toss\n"));
  ASSERT_EQ(sample_coin("--seed 1 --draws 50 --drop p,odds --format arrow --output kept --overwrite"), 0)
      << err;
  EXPECT_FALSE(path_exists(folder.path("kept/chain-1.csv")));
  EXPECT_EQ(row_of("toss"), toss);
  EXPECT_EQ(row_of("odds"), "");
  EXPECT_EQ(sample_coin("--keep tos --output none"), 2);
  EXPECT_THAT(err, ContainsRegex("no variable 'tos' to keep.*p, odds, toss"));
  EXPECT_FALSE(path_exists(folder.path("none")));
}

TEST_F(Commands, AReportReplacesOnlyAReport) {
  ASSERT_EQ(sample_coin("--seed 1 --output fit"), 0) << err;
  for (int time = 0; time < 2; ++time) ASSERT_EQ(run("report fit"), 0) << err;
  EXPECT_THAT(out, ContainsRegex("can be trusted.*'fit[/\\]report.html'"));
  EXPECT_THAT(text("fit/report.html"), HasSubstr("y ~ bernoulli(p);"));
  EXPECT_EQ(run("report fit --output coin.stan"), 1);
  EXPECT_EQ(text("coin.stan"), kCoin);
  EXPECT_EQ(run("report fit --plot q"), 2);
}

// Files of this format are in users' hands.
TEST_F(Commands, AReportReadsNotesOfFormatOne) {
  write_chains("x", [](int, int draw) { return std::to_string(draw * draw % 997); });
  folder.write("stanpede-fit.json",
               R"({"format": 1, "load_seconds": 2, "run_seconds": 0.5, "program": "// kept",
    "warnings": [{"trust": "unsound", "finding": "seen", "meaning": "", "advice": ""}]})");
  ASSERT_EQ(run("report ."), 0) << err;
  EXPECT_THAT(text("report.html"), HasSubstr(R"("unsound", "finding": "seen")"));
  EXPECT_THAT(text("report.html"), HasSubstr(R"("// kept", "loadSeconds": 2,)"));
  folder.write("stanpede-fit.json", R"({"format": 1})");
  EXPECT_EQ(run("report ."), 1);
  EXPECT_THAT(err, HasSubstr("stanpede-fit.json: this file is damaged"));
}

TEST_F(Commands, InitialValuesPickTheMode) {
  folder.write("left.json", R"({"x": -100})");
  folder.write("right.R", "x <- 100");
  const std::string program =
      "parameters { real x; real<lower=0> y; } model { abs(x) ~ normal(100, 1); y ~ gamma(2, 1); }";
  ASSERT_EQ(sample_program(program, "--chains 2 --init left.json --init right.R"), 0) << err;
  EXPECT_THAT(out, HasSubstr("warning: R-hat is above 1.01 for x,"));
  run("summary fit/chain-1.csv");
  EXPECT_NEAR(mean_of("x"), -100, 0.3);
  folder.write("outside.json", R"({"y": -1})");
  EXPECT_EQ(sample_program(program, "--overwrite --init outside.json"), 1);
  EXPECT_THAT(err, ContainsRegex("y.*-1"));
}

TEST_F(Commands, AChainThatSitsApartIsNamedWithItsLogDensity) {
  folder.write("left.json", R"({"x": -100})");
  folder.write("right.json", R"({"x": 100})");
  const std::string starts = "--overwrite --chains 3 --init right.json --init left.json --init right.json";
  const auto two_modes = [](int loss) {
    return fmt::format(
        "parameters {{ real x; }} model {{ abs(x) ~ normal(100, 1); target += -{} * (x < 0); }}", loss);
  };
  ASSERT_EQ(sample_program(two_modes(30), starts), 0) << err;
  EXPECT_THAT(
      out,
      ContainsRegex("chain 2 sits apart from the rest, and its mean log density is (29.9|30.0|30.1) lower"));
  run("summary fit/chain-2.csv fit/chain-3.csv");
  EXPECT_THAT(out, HasSubstr("chain 2 sits apart"));
  ASSERT_EQ(sample_program(two_modes(0), starts), 0) << err;
  EXPECT_THAT(out,
              ContainsRegex("chain 2 sits apart from the rest in x .-(99|100).* log density is 0.[01] "));
}

// The basins are equally large, so about half of the random starts lie in each, whatever the modes' mass.
TEST_F(Commands, ChainsStartIndependently) {
  ASSERT_EQ(
      sample_program("parameters { real x; } model { abs(x) ~ normal(1, 0.01); target += -30 * (x < 0); }",
                     "--chains 30 --warmup 150 --draws 10"),
      0);
  EXPECT_NEAR(mean_of("x"), 0, 0.6);
}

TEST_F(Commands, ManyShortChainsAreJudgedByNestedRHat) {
  ASSERT_EQ(sample_coin("--seed 1 --chains 200 --warmup 100 --draws 20"), 0) << err;
  EXPECT_THAT(out, HasSubstr("nested_r_hat"));
  EXPECT_THAT(out, Not(HasSubstr("R-hat")));
  EXPECT_NEAR(mean_of("p"), 2.0 / 3, 0.02);
  ASSERT_EQ(sample_program("parameters { real x; } model { abs(x) ~ normal(1, 0.01); }",
                           "--chains 64 --warmup 0 --draws 1"),
            0);
  EXPECT_THAT(out, HasSubstr("warning: nested R-hat is above 1.01"));
}

TEST_F(Commands, AFailureToStartNamesTheLineOrTheParameter) {
  EXPECT_EQ(sample_program("parameters { real x; }\nmodel { x ~ normal(0, -1); }"), 1);
  EXPECT_THAT(err, ContainsRegex("no point to start from.*model.stan:2"));
  EXPECT_EQ(sample_program("parameters { real x; }\nmodel { target += log(-exp(x)); }"), 1);
  EXPECT_THAT(err, ContainsRegex("is not a number.*model.stan:2"));
  EXPECT_EQ(sample_program("parameters { real a; vector[2] b; } model { target += cbrt(b[2]); }", "--init 0"),
            1);
  EXPECT_THAT(err, HasSubstr("belongs to b[2]"));
  EXPECT_FALSE(path_exists(folder.path("fit")));
}

TEST_F(Commands, AProgramWithoutParametersIsSimulatedAndALongTableIsCut) {
  ASSERT_EQ(
      sample_program(
          "generated quantities { array[99] real z = normal_rng(rep_vector(3, 99), 1); real w = z[1]; }"),
      0)
      << err;
  EXPECT_THAT(text("fit/chain-1.csv"), HasSubstr("\nlp__,accept_stat__,z.1,"));
  EXPECT_NEAR(mean_of("w"), 3, 0.07);
  EXPECT_THAT(out, HasSubstr("... and 61 more rows"));
}

TEST_F(Commands, RejectionsAreCountedAndShown) {
  ASSERT_EQ(sample_program(R"(parameters { real x; } model { x ~ exponential(1); }
                              generated quantities { real<upper=3> y = x; })"),
            0)
      << err;
  EXPECT_THAT(out, ContainsRegex("rejected [0-9]+ points after warm-up.*model.stan:1"));
  EXPECT_THAT(out, ContainsRegex("rejected the outputs of [0-9]+ draws.*model.stan:2"));
}

TEST_F(Commands, AFatalErrorKeepsTheDrawsSoFar) {
  EXPECT_EQ(sample_program(
                R"(generated quantities { real u = uniform_rng(0, 1); if (u < 0.001) fatal_error("rare"); })",
                "--draws 100000"),
            1);
  EXPECT_THAT(err, ContainsRegex("Stopped after .*error: .*rare"));
  EXPECT_EQ(run("summary fit"), 0) << err;
}

TEST_F(Commands, CtrlCLeavesChainsOfOneLength) {
  if (kIsWindows) GTEST_SKIP() << "tests/cross/ sends Ctrl-C";
  const Process child =
      start("sample coin.stan --data coin.json --device cpu --chains 2 --draws 1e9 --output fit");
  const auto has_draws = [&](const char* name) {
    return path_exists(folder.path(name)) && text(name).size() > 5000;
  };
  for (int waits = 0; waits < 6000 && !(has_draws("fit/chain-1.csv") && has_draws("fit/chain-2.csv"));
       ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  interrupt_process(child);
  ASSERT_EQ(finish(child), 130) << err;
  const int count = draws("fit/chain-1.csv");
  EXPECT_EQ(draws("fit/chain-2.csv"), count);
  EXPECT_THAT(text("fit/chain-2.csv").substr(0, 1000), HasSubstr(fmt::format(" num_samples = {}\n", count)));
  for (const std::string& name : files("fit")) {
    EXPECT_TRUE(!name.ends_with(".uncut") || draws("fit/" + name) > count);
  }
}

TEST_F(Commands, SummaryShowsAsManyDigitsAsTheSpreadCallsFor) {
  write_chains("far,tiny,fixed.1",
               [](int, int draw) { return draw % 2 ? "1000000.01,3e-7,2" : "1000000.03,1e-7,2"; });
  ASSERT_EQ(run("summary c0.csv c1.csv"), 0) << err;
  EXPECT_THAT(out, ContainsRegex("far +1000000.0200 +0.00032 +0.0100 +1000000.0100 "));
  EXPECT_THAT(out, ContainsRegex("tiny +2.00e-07 +[-e0-9.]+ +1.00e-07 "));
  EXPECT_THAT(out, ContainsRegex("fixed\\[1] +2 +- +0 +2 +2 +2 +- +- +-\n"));
}

TEST_F(Commands, SummaryWarnsOfEachKindOfTrouble) {
  write_chains("# max_depth = 6\ndivergent__,treedepth__,energy__,x", [](int chain, int draw) {
    return fmt::format("{:d},{},{},{}", draw < 10, draw < 50 ? 6 : 5, chain == 0 ? draw : draw % 2, draw);
  });
  ASSERT_EQ(run("summary ."), 0) << err;
  for (const char* warning :
       {"20 of 2000 draws (1%) ended in a divergence", "R-hat is above 1.01 for x",
        "effective sample size is below 400 for x", "E-BFMI is below 0.3 in 1 of 2 chains",
        "100 of 2000 draws (5%) reached the maximum tree depth of 6"}) {
    EXPECT_THAT(out, HasSubstr(warning));
  }
}

TEST_F(Commands, SummaryWarnsInWordsOfChainsThatAreStuck) {
  write_chains("k", [](int chain, int) { return std::to_string(chain); });
  ASSERT_EQ(run("summary ."), 0) << err;
  EXPECT_THAT(out, ContainsRegex(" inf\n.*R-hat is above 1.01 for k, and is infinite"));
  write_chains("energy__,x", [](int, int draw) { return fmt::format("{},2", draw % 3); });
  ASSERT_EQ(run("summary ."), 0) << err;
  EXPECT_THAT(out, HasSubstr("every draw is the same"));
}

TEST_F(Commands, SummaryReadsWhatAKilledRunLeaves) {
  folder.write("a.csv", "x,y\n");
  folder.write("b.csv", "x,y\n1,0\n2,0\n9,0\n");
  folder.write("c.csv", "x,y\n3,0\n4,0\n9");
  ASSERT_EQ(run("summary ."), 0) << err;
  EXPECT_EQ(mean_of("x"), 2.5);
  EXPECT_THAT(out, ContainsRegex("leaves out 1 chain without draws.*from 2 to 3 draws"));
  EXPECT_EQ(run("summary a.csv"), 1);
}

TEST_F(Commands, SummaryRefusesChainsOfDifferentFits) {
  folder.write("a.csv", "x,y\n1,2\n");
  folder.write("b.csv", "x,z\n1,2\n");
  EXPECT_EQ(run("summary a.csv b.csv"), 1);
  EXPECT_THAT(err, HasSubstr("column 2 is 'y' in one and 'z' in the other"));
}

TEST_F(Commands, OptimizeAndApproximateIntoFoldersOfTheirOwn) {
  const std::string coin = " coin.stan --data coin.json --device cpu --seed 1";
  ASSERT_EQ(run("optimize" + coin), 0) << err;
  EXPECT_NEAR(mean_of("p"), 0.75, 1e-4);
  ASSERT_EQ(run("optimize" + coin + " --jacobian --algorithm newton --overwrite"), 0) << err;
  EXPECT_NEAR(mean_of("p"), 4.0 / 6, 1e-4);
  for (const std::string method : {"laplace", "pathfinder", "variational"}) {
    ASSERT_EQ(run(method + coin + " --draws 700"), 0) << err;
    EXPECT_NEAR(mean_of("p"), 4.0 / 6, 0.05) << method;
    EXPECT_EQ(draws("coin-" + method + "/chain-1.csv"), 700);
  }
  EXPECT_EQ(run("diagnose" + coin), 0) << err;
  EXPECT_EQ(run("diagnose" + coin + " --step 1"), 1);
  EXPECT_THAT(out, HasSubstr("fails"));
}

TEST_F(Commands, StartAndGenerateFromAnEarlierFit) {
  const std::string coin = " coin.stan --data coin.json --device cpu --seed 1";
  ASSERT_EQ(run("pathfinder" + coin + " --output near --format arrow"), 0) << err;
  ASSERT_EQ(run("sample" + coin + " --init near --output fit --chains 2"), 0) << err;
  const double tosses = mean_of("toss");
  ASSERT_EQ(run("generate" + coin + " --fit fit"), 0) << err;
  EXPECT_EQ(mean_of("toss"), tosses);
  EXPECT_THAT(io::CsvReader(folder.path("coin-generate/chain-2.csv")).columns(), ElementsAre("toss"));
  EXPECT_EQ(run("generate" + coin + " --fit fit --output ./fit --overwrite"), 2);
  EXPECT_EQ(run("generate" + coin + " --fit coin-generate"), 1);
  EXPECT_THAT(err, HasSubstr("no column for the parameter p"));
}

}  // namespace
}  // namespace stanpede
