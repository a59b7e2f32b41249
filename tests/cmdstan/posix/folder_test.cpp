// Uses the folder by hand, from a shell.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "frontends/cmdstan/text.hpp"
#include "io/csv_reader.hpp"
#include "io/scratch_folder.hpp"
#include "platform/programs.hpp"
#include "platform/safe_files.hpp"

namespace stanpede::cmdstan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kNormal =
    "parameters { vector[2] x; } model { x ~ normal(3, 2); } generated quantities { real y = x[1]; }";

class Folder : public testing::Test {
 protected:
  Folder() {
    folder.write("m.stan", kNormal);
    EXPECT_EQ(run(shell_quoted(STANPEDE_PROGRAM) + " cmdstan cs"), 0) << out;
  }

  // In the scratch folder. Gives the exit status, and keeps all that was printed.
  int run(const std::string& line) {
    const std::string script = fmt::format("cd {} && unset MAKEFLAGS MAKELEVEL CMDSTAN && ({}) >out 2>&1",
                                           shell_quoted(folder.path()), line);
    const int status = std::system(script.c_str());
    out = text("out");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  int make(const std::string& settings = "") { return run("make -C cs ../m " + settings); }
  std::string text(const std::string& name) const { return read_text_file(folder.path(name)); }
  bool has(const std::string& name) const { return path_exists(folder.path(name)); }
  io::CsvReader csv(const std::string& name) const { return io::CsvReader(folder.path(name)); }

  ScratchFolder folder;
  std::string out;
};

TEST_F(Folder, BuildsAndSamplesTheExample) {
  ASSERT_EQ(run("cd cs && make examples/bernoulli/bernoulli && cd examples/bernoulli && "
                "./bernoulli sample data file=bernoulli.data.json output file=../../../o.csv && "
                "../../bin/stansummary -i theta -a 1 ../../../o.csv"),
            0)
      << out;
  for (const char* line :
       {"\n  refresh = 100 (Default)\n", "\nIteration:    1 / 2000 [  0%]  (Warmup)\n",
        "\nIteration: 1001 / 2000 [ 50%]  (Sampling)\n", "\nIteration: 2000 / 2000 [100%]  (Sampling)\n",
        "\n Elapsed Time: ", "ESS_bulk/s", "autocorrelations of chain 1"}) {
    EXPECT_THAT(out, HasSubstr(line));
  }
  EXPECT_THAT(out, testing::ContainsRegex("\ntheta +0\\.2[3-7] "));
}

TEST_F(Folder, AnExecutableDoesNotOutliveTheChoiceOfItsFolder) {
  make_folder(folder.path("theirs"));
  folder.write("theirs/makefile", "CMDSTAN_VERSION := 2.39.0\n");
  ASSERT_EQ(run("CMDSTAN=$PWD/cs make -C cs ../m"), 0) << out;
  EXPECT_EQ(run("CMDSTAN=theirs ./m sample"), 1);
  EXPECT_THAT(out, HasSubstr("Error: stanpede built './m', but CMDSTAN now names CmdStan itself"));
  EXPECT_FALSE(has("output.csv"));
  EXPECT_EQ(run("CMDSTAN=cs ./m sample && CMDSTAN=nowhere ./m sample && ./m sample"), 0) << out;

  // conda sets the variable, and cmdstanr chooses a folder without it.
  for (const std::string setting : {"CMDSTAN=$PWD/theirs ", ""})
    EXPECT_EQ(run(setting + "make -C cs ../m && CMDSTAN=theirs ./m sample"), 0) << out;
}

TEST_F(Folder, PathsAndFlagsStayText) {
  for (const std::string name : {"a b/it's \"m\"", "$(shell touch bad)/`touch bad`;$HOME", "50%:#*é/m(1)"}) {
    make_folder(folder.path(name.substr(0, name.find('/'))));
    folder.write(name + ".stan", "transformed data { print(\"$(touch bad) ' `touch bad`\"); }");
    const std::string model = shell_quoted(folder.path(name));
    ASSERT_EQ(
        run(fmt::format("{0} cmdstan {1}.cs && make -C {1}.cs 'STANCFLAGS+=--filename-in-msg=$(info)m$(x)' "
                        "'CXXFLAGS=$(error expanded)' {1} && {1} sample num_samples=1 algorithm=fixed_param",
                        shell_quoted(STANPEDE_PROGRAM), model)),
        0)
        << out;
    EXPECT_THAT(out, HasSubstr("\n$(touch bad) ' `touch bad`\n"));
    EXPECT_THAT(text("output.csv"), HasSubstr("# stancflags = --filename-in-msg=$(info)m$(x)\n"));
    EXPECT_FALSE(has("bad") || has(name + ".cs/bad"));
  }
}

TEST_F(Folder, AnExecutableNeedsNoFileBesideIt) {
  folder.write("part.stan", "\nfatal_error(\"stop\");");
  folder.write("m.stan", "transformed data {\n#include part.stan\n}");
  ASSERT_EQ(make(), 0) << out;
  EXPECT_EQ(run("mkdir far && mv m far/n && rm -r cs *.stan && far/n sample"), 1);
  EXPECT_THAT(out, testing::ContainsRegex("\nException: stop \\(in '.*part.stan', line 2, "));
}

// The sample's engine and folder are gone.
TEST_F(Folder, AnExecutableOfFormatOneFindsTheEngineAgain) {
  const std::string call = " /bin/sh " + shell_quoted(absolute_path("samples/model-format-1")) + " optimize";
  EXPECT_EQ(run("PATH=" + call), 1);
  EXPECT_THAT(out, HasSubstr("needs stanpede, which has moved"));
  EXPECT_EQ(run("PATH=$PWD/cs/bin" + call), 0) << out;
  EXPECT_EQ(run("PATH= CMDSTAN=cs" + call), 0) << out;
  EXPECT_THAT(csv("output.csv").columns(), ElementsAre("lp__", "converged__", "x"));
}

TEST_F(Folder, IsRenewedButNeverTakesAnothersPlace) {
  folder.write("cs/make/local", "STANCFLAGS += --O1\n");
  ASSERT_EQ(
      run("rm cs/bin/diagnose && cd cs && make clean-all && make build -j2 && make -s print-STANCFLAGS"), 0)
      << out;
  EXPECT_EQ(out, "STANCFLAGS = --O1\n");
  EXPECT_TRUE(has("cs/bin/diagnose"));
  folder.write("makefile", "theirs");
  EXPECT_EQ(run("cs/bin/stanpede cmdstan ."), 1);
  EXPECT_EQ(text("makefile"), "theirs");
}

TEST_F(Folder, SettingsComeFromMakeLocal) {
  folder.write("cs/make/local",
               "STAN_OPENCL=true\r\n# OPENCL_DEVICE_ID=0\nOPENCL_DEVICE_ID = {0}\nOPENCL_PLATFORM_ID=77\n");
  EXPECT_NE(make(), 0);
  EXPECT_THAT(out, HasSubstr("cs/make/local, line 3: OPENCL_DEVICE_ID is '{0}'"));
  EXPECT_FALSE(has("m"));
  ASSERT_EQ(make("OPENCL_DEVICE_ID=5 STAN_THREADS=FALSE && ./m info"), 0) << out;
  EXPECT_THAT(out, HasSubstr("STAN_THREADS=false\nSTAN_MPI=false\nSTAN_OPENCL=true\n"));
  EXPECT_EQ(run("STANPEDE_DEVICE=cpu ./m optimize"), 0) << out;
  EXPECT_NE(make("OPENCL_DEVICE_ID=0 USER_HEADER=f.hpp"), 0);
  EXPECT_THAT(out, HasSubstr("needs Stan's C++"));
}

// As cmdstanr 1.0 does before each build. Its makefile takes itself off the list of makefiles.
TEST_F(Folder, AnswersThroughASecondMakefile) {
  folder.write("cs/make/local", "STANCFLAGS += --O1 --filename-in-msg='a b'\n");
  for (const std::string name : {"query.mk", "no ending"}) {
    folder.write(name, "MAKEFILE_LIST := makefile\n.PHONY: flags\nflags: ; @printf '[%s]' $(STANCFLAGS)\n");
    EXPECT_EQ(run("cd cs && make -s STAN_THREADS= USER_HEADER=f.hpp -f makefile -f '../" + name + "' flags"),
              0);
    EXPECT_EQ(out, "[--O1][--filename-in-msg=a b]");
  }
  folder.write("data.json", "{}");
  folder.write("project.mk", "fit: ../m ../data.json ; ../m optimize data file=../data.json\n");
  EXPECT_EQ(run("make -C cs -f makefile -f ../project.mk fit"), 0) << out;
  EXPECT_TRUE(has("cs/output.csv"));
}

TEST_F(Folder, AnExecutableWithoutItsProgramIsNotUpToDate) {
  ASSERT_EQ(make("&& rm m.stan"), 0) << out;
  EXPECT_NE(make(), 0);
  EXPECT_THAT(out, HasSubstr("there is no program"));
}

TEST_F(Folder, TakesADoubledDollarSignForOne) {
  make_folder(folder.path("a $b"));
  folder.write("a $b/part.stan", "model {}");
  folder.write("m.stan", "#include part.stan\n");
  EXPECT_EQ(make(shell_quoted("STANCFLAGS += --include-paths='../a $$b'")), 0) << out;
}

TEST_F(Folder, ReportsThreadsOnlyIfTheyWereAskedFor) {
  ASSERT_EQ(make("STAN_OPENCL=true && ./m info"), 0) << out;
  EXPECT_THAT(out, HasSubstr("STAN_THREADS=false"));
  folder.write("cs/make/local", "STAN_THREADS=true\n");
  ASSERT_EQ(make("&& ./m info"), 0) << out;
  EXPECT_THAT(out, HasSubstr("STAN_THREADS=true"));
  ASSERT_EQ(make("STAN_OPENCL=true STAN_THREADS= && ./m info"), 0) << out;
  EXPECT_THAT(out, HasSubstr("STAN_THREADS=false"));
}

TEST_F(Folder, GeneratedQuantitiesEndWithTheirTime) {
  ASSERT_EQ(make("&& ./m sample num_samples=3 && ./m generate_quantities fitted_params=output.csv output "
                 "file=g.csv"),
            0)
      << out;
  const std::string line = " Elapsed Time: [0-9]+\\.[0-9]+ seconds \\(Generated Quantities\\)\n";
  EXPECT_THAT(out, testing::ContainsRegex("\n" + line));
  EXPECT_THAT(text("g.csv"), testing::ContainsRegex("[0-9]\n# \n# " + line + "# \n$"));
}

TEST_F(Folder, NoOutputReplacesTheProgramOrAnInput) {
  ASSERT_EQ(make(), 0) << out;
  folder.write("d.json", "{}");
  folder.write("o_config.json", "{}");
  for (const char* line :
       {"cs/bin/stanc --o=./m.stan m.stan", "cs/bin/stanc --filename-in-msg=other.stan m.stan --o=m.stan",
        "./m sample output file=m.stan", "./m optimize output profile_file=m",
        "./m pathfinder save_single_paths=1 num_paths=1 data file=d.json output diagnostic_file=d",
        "./m sample init=o_config.json output file=o.csv save_cmdstan_config=1"}) {
    EXPECT_EQ(run(line), 1) << line;
    EXPECT_THAT(out, HasSubstr("is both read and written")) << line;
  }
  EXPECT_EQ(text("m.stan") + text("d.json") + text("o_config.json"), kNormal + std::string("{}{}"));
  EXPECT_EQ(run("cs/bin/stanc --auto-format --o=m.stan m.stan"), 0) << out;
  EXPECT_THAT(text("m.stan"), HasSubstr("parameters {\n"));
}

TEST_F(Folder, NoOutputReplacesAnIncludedFileOrTheDraws) {
  const std::string part = "model { profile(\"prior\") { x ~ std_normal(); } }\n";
  const std::string program = "parameters { real x; }\n#include part.stan\n";
  folder.write("part.stan", part);
  folder.write("m.stan", program);
  ASSERT_EQ(make("&& cp m copy"), 0) << out;
  for (const auto& [line, refusal] :
       {std::pair("cs/bin/stanc --auto-format m.stan --o=part.stan", "is both read and written"),
        {"cs/bin/stanc - --o=m.stan < m.stan", "holds Stan code"},
        {"./m sample output file=part.stan", "holds Stan code"},
        {"./copy sample output diagnostic_file=m.stan", "holds Stan code"},
        {"./m sample output file=profile.csv", "is named for two outputs"}}) {
    EXPECT_EQ(run(line), 1) << line;
    EXPECT_THAT(out, HasSubstr(refusal)) << line;
  }
  EXPECT_EQ(text("m.stan") + text("part.stan"), program + part);
}

TEST_F(Folder, WorkOnAFitHasItsTransformedData) {
  folder.write("m.stan",
               "transformed data { real t = std_normal_rng(); print(\"t is \", t); } parameters { real x; } "
               "model { x ~ normal(t, 1); } generated quantities { real y = t; }");
  ASSERT_EQ(make(), 0) << out;
  ASSERT_EQ(run("./m optimize jacobian=1 random seed=5 output file=mode.csv"), 0) << out;
  const std::string drawn = out.substr(out.find("t is "), 12);
  for (const std::string method : {"generate_quantities fitted_params=mode.csv", "laplace mode=mode.csv"}) {
    ASSERT_EQ(run("./m " + method + " random seed=6"), 0) << out;
    EXPECT_THAT(out, HasSubstr(drawn));
    EXPECT_THAT(out, HasSubstr("the fit's seed, 5"));
  }
}

TEST_F(Folder, NamesWhatThinningHidesAndAChainThatSitsApart) {
  folder.write(
      "m.stan",
      "parameters { real x; } model { abs(x) ~ normal(50, 1); target += -30 * (x < 0) - 1e6 * (x > 52); }");
  folder.write("right.json", R"({"x": 50})");
  folder.write("left.json", R"({"x": -50})");
  ASSERT_EQ(make(), 0) << out;
  ASSERT_EQ(run("./m sample num_chains=3 thin=10 init=right.json,right.json,left.json random seed=1"), 0)
      << out;
  EXPECT_THAT(out,
              testing::ContainsRegex("of 3000 draws before thinning .* divergence.*chain 3 .*sits apart"));
  ASSERT_EQ(run("cs/bin/diagnose output_1.csv output_2.csv output_3.csv"), 0) << out;
  EXPECT_THAT(out,
              testing::ContainsRegex("of 3000 .* transitions ended with a divergence.*chain 3 .*sits apart"));
}

TEST_F(Folder, NoTwoWritersShareAFile) {
  ASSERT_EQ(make("&& ./m sample num_samples=3 output file=o_2.csv"), 0) << out;
  const std::string draws = text("o_2.csv");
  for (const char* arguments : {"sample num_chains=2 output file=o_2.csv,./o_2.csv",
                                "sample output file=o_2.csv diagnostic_file=o_2.csv",
                                "variational output file=o_2.csv diagnostic_file=./o_2.csv"}) {
    EXPECT_EQ(run(std::string("./m ") + arguments), 1) << arguments;
    EXPECT_THAT(out, HasSubstr("o_2.csv' is named for two outputs"));
  }
  const LockFile other_run(folder.path(".o_2.csv.lock"));
  EXPECT_EQ(run("./m sample num_chains=2 output file=o.csv"), 1);
  EXPECT_THAT(out, HasSubstr("another run is writing to 'o_2.csv'"));
  EXPECT_EQ(text("o_2.csv"), draws);
  EXPECT_FALSE(has("o_1.csv") || has(".o_1.csv.lock"));
}

TEST_F(Folder, SideFilesHaveCmdStansNames) {
  ASSERT_EQ(make(), 0) << out;
  ASSERT_EQ(run("./m sample num_chains=2 num_samples=5 adapt save_metric=1 algorithm=hmc engine=static id=3 "
                "output file=o.csv diagnostic_file=d.csv save_cmdstan_config=1"),
            0)
      << out;
  EXPECT_THAT(out, HasSubstr("\nChain [4] Iteration: 1005 / 1005 [100%]  (Sampling)\n"));
  EXPECT_THAT(csv("o_4.csv").columns(), ElementsAre("lp__", "accept_stat__", "stepsize__", "int_time__",
                                                    "energy__", "x.1", "x.2", "y"));
  ASSERT_EQ(run("./m pathfinder num_paths=2 save_single_paths=1 output file=p.csv && "
                "./m optimize jacobian=1 output file=mode.csv && ./m laplace mode=mode.csv output "
                "diagnostic_file=h.json && "
                "./m generate_quantities num_chains=2 fitted_params=o.csv id=3 output file=g.csv"),
            0)
      << out;
  for (const char* name : {"o_metric_3.json", "o_config.json", "d_4.csv", "p_path_1.csv", "p_path_2.json",
                           "h.json", "g_4.csv"}) {
    EXPECT_TRUE(has(name)) << name;
  }
  EXPECT_FALSE(has("profile.csv"));
}

TEST_F(Folder, LogProbTakesAListOfPoints) {
  folder.write("u.json", R"({"params_r": [[3, 3], [5, 3]]})");
  ASSERT_EQ(make("&& ./m log_prob unconstrained_params=u.json"), 0) << out;
  EXPECT_THAT(text("output.csv"),
              testing::ContainsRegex("\nlp__,g_x.1,g_x.2\n-?0,-?0,-?0\n-0.5,-0.5,-?0\n$"));
}

TEST_F(Folder, ABadStartIsNamed) {
  folder.write("i.json", R"({"x": [1, "Inf"]})");
  EXPECT_EQ(make("&& ./m sample init=i.json"), 1);
  EXPECT_THAT(out, HasSubstr("\nRejecting initial value:\nException: "));
}

TEST_F(Folder, AFailedRunLosesNothingAndClaimsNothing) {
  ASSERT_EQ(make("&& ./m sample num_samples=3"), 0) << out;
  const std::string draws = text("output.csv");
  for (const char* arguments :
       {"generate_quantities fitted_params=./output.csv", "sample data file=none.json", "sample num_warmup=0",
        "sample init=-1", "sample opencl device=0", "laplace mode=output.csv output file=l.csv"}) {
    EXPECT_EQ(run(std::string("./m ") + arguments), 1) << arguments;
    EXPECT_THAT(out, testing::ContainsRegex("(Error|Exception): "));
    EXPECT_THAT(out, Not(HasSubstr("Elapsed Time")));
    EXPECT_EQ(text("output.csv"), draws);
  }
}

}  // namespace
}  // namespace stanpede::cmdstan
