// What the executables decide before they touch a model.
#include <gmock/gmock.h>

#include "frontends/cmdstan/argument.hpp"
#include "frontends/cmdstan/console.hpp"
#include "frontends/cmdstan/device_request.hpp"
#include "frontends/cmdstan/executable.hpp"
#include "frontends/cmdstan/file_names.hpp"
#include "frontends/cmdstan/text.hpp"
#include "io/json_writer.hpp"
#include "support/errors.hpp"
#include "targets/device.hpp"

namespace stanpede::cmdstan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Call parse(const std::string& line) { return parse_arguments(split_flags(line)); }

TEST(Arguments, AWordBelongsToTheInnermostGroupThatKnowsIt) {
  const Argument settings =
      parse("data file=d variational adapt iter=7 eta=2 iter=9 output file=o id=3").settings;
  EXPECT_EQ(settings["method"]["adapt"]["iter"].integer(), 7);
  EXPECT_EQ(settings["method"]["iter"].integer(), 9);
  EXPECT_EQ(settings["data"]["file"].value, "d");
  EXPECT_EQ(settings["output"]["file"].value, "o");
  EXPECT_EQ(settings["id"].integer(), 3);
  EXPECT_FALSE(parse("method=sample algorithm=fixed_param adapt engaged=0")
                   .settings["method"]["adapt"]["engaged"]
                   .flag());
}

TEST(Arguments, ValuesAreEchoedInNormalForm) {
  const Argument settings =
      parse(
          "sample num_samples=1e3 save_warmup=1 algorithm=hmc metric=dense_e random seed=4294967295 init=a=b")
          .settings;
  const std::string echo = echo_settings(settings, "# ");
  for (const char* lines :
       {"# method = sample (Default)\n#   sample\n#     num_samples = 1000 (Default)\n",
        "#     save_warmup = true\n", "#         metric = dense_e\n#         metric_file =  (Default)\n",
        "#   seed = 4294967295\n", "# init = a=b\n"}) {
    EXPECT_THAT(echo, HasSubstr(lines));
  }
  EXPECT_THAT(io::json_object([&](io::JsonWriter& json) { write_settings(json, settings); }),
              HasSubstr(R"("metric": {"value": "dense_e"}, "metric_file": "", "stepsize": 1,)"));
}

TEST(Arguments, FaultsSayWhatWouldBeValid) {
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "A method must be specified"},
           {"sample optimize", "method is given twice"},
           {"sample thin=0", "whole numbers from 1 to"},
           {"sample thin=1.5", "whole numbers from 1 to"},
           {"sample thin", "Nothing is not a valid value"},
           {"sample adapt delta=1.1", "numbers from 0.1 to 1"},
           {"sample adapt gamma=nan", "numbers above 0"},
           {"sample save_warmup=yes", "0, 1, false, true"},
           {"sample algorithm=gibbs", "hmc, fixed_param"},
           {"sample data=d.json", "follow it with a space and any of file"},
           {"sample delta=0.9", "method=sample adapt delta=..."},
           {"sample opencl platform={0}", "not a valid value for \"platform\""},
           {"sample random seed=4294967296", "from -1 to 4294967295"}}) {
    EXPECT_THAT([&] { parse(line); }, ThrowsMessage<UsageError>(HasSubstr(message))) << line;
  }
}

TEST(Arguments, HelpIsAboutTheWordBeforeIt) {
  EXPECT_THAT(parse("help").help, HasSubstr("generate_quantities"));
  EXPECT_THAT(parse("help-all").help, HasSubstr("history_size="));
  EXPECT_THAT(parse("sample adapt help").help, HasSubstr("Valid subarguments: engaged, gamma"));
  EXPECT_THAT(parse("sample thin help").help, HasSubstr("Defaults to 1\n"));
  EXPECT_TRUE(parse("info").asks_for_info);
}

TEST(Flags, AreSplitAsTheClientsQuoteThem) {
  EXPECT_THAT(split_flags(" --O1 --name='it's_model' --include-paths='a b','c'"),
              ElementsAre("--O1", "--name=it's_model", "--include-paths=a b,c"));
  EXPECT_THAT(split_flags(R"(--include-paths=/bob's\ x --filename-in-msg=bob's$(x).stan ')"),
              ElementsAre("--include-paths=/bob's x", "--filename-in-msg=bob's$(x).stan", "'"));
  EXPECT_THAT(split_flags(R"(--include-paths='/ours'\'' x',"/bob's \$y \" z" '--name=a b')"),
              ElementsAre("--include-paths=/ours' x,/bob's $y \" z", "--name=a b"));
}

TEST(FileNames, FollowFromAPatternOrAList) {
  EXPECT_THAT(csv_file_names("a.b/o.csv", 2, 3), ElementsAre("a.b/o_3.csv", "a.b/o_4.csv"));
  EXPECT_THAT(csv_file_names("a.b/o", 1, 3), ElementsAre("a.b/o.csv"));
  EXPECT_THAT(csv_file_names("o.csv", 2, 1, "_metric"), ElementsAre("o_metric_1.csv", "o_metric_2.csv"));
  EXPECT_THAT(csv_file_names("a,b", 2, 1), ElementsAre("a.csv", "b.csv"));
  EXPECT_THAT(csv_file_names("x,y/a.csv,x,y/b.csv", 2, 1), ElementsAre("x,y/a.csv", "x,y/b.csv"));
  EXPECT_THAT(csv_file_names("x,y.csv", 1, 1), ElementsAre("x,y.csv"));
  EXPECT_THROW(csv_file_names("a.csv,b.csv", 3, 1), UsageError);
  EXPECT_THROW(csv_file_names("folder/", 1, 1), UsageError);
}

TEST(Messages, TakeCmdStansForm) {
  const auto file = std::make_shared<SourceFile>(SourceFile{"a b.stan", "model {\n  reject(1);\n}"});
  const std::string fault = InputError(Location{file, 2, 3, 6}, "no: never").what();
  const std::string line = "Exception: no: never (in 'a b.stan', line 2, column 2 to column 8)\n";
  EXPECT_THAT(as_exception(fault), testing::StartsWith(line));
  EXPECT_THAT(as_exception("no start: " + fault), testing::StartsWith("Exception: no start: \n" + line));
}

TEST(Executables, CarryAnyText) {
  const Executable executable{
      .model_name = "m", .program = std::string("\nend 0\n\n\0'$(x)", 14), .opencl = true};
  const std::string text = executable_text(executable, {"/engine"});
  const Executable read = parse_executable(text, "m");
  EXPECT_EQ(read.program, executable.program);
  EXPECT_TRUE(read.opencl && !read.threads);
  const size_t first = text.find("\nstanpede-model-format") - 20, end = text.rfind("\nend 0\n\n") + 8;
  for (size_t size = 0; first + size < end; ++size)
    EXPECT_THROW(parse_executable(text.substr(first, size), "m"), InputError);
  EXPECT_THAT([] { parse_executable("\nstanpede-model-format 2\n", "m"); },
              ThrowsMessage<InputError>(HasSubstr("later stanpede")));
}

TEST(OpenClSettings, FallToCudaOnlyWhereOpenClReachesNoCard) {
  using Devices = std::vector<targets::DeviceInfo>;
  const targets::DeviceInfo card{.id = "cuda:0", .is_gpu = true};
  const targets::DeviceInfo second_card{.id = "cuda:1", .is_gpu = true};
  const targets::DeviceInfo pocl{.id = "opencl:0:0"};
  const targets::DeviceInfo gpu{.id = "opencl:1:0", .is_gpu = true};
  const targets::DeviceInfo no_opencl{.id = "opencl", .usable = false, .reason = "no driver"};
  EXPECT_EQ(opencl_request("0:0", Devices{card, pocl, gpu}).id, "opencl:0:0");
  EXPECT_EQ(opencl_request("", Devices{card, pocl, gpu}).id, "opencl:1:0");
  EXPECT_EQ(opencl_request("", Devices{pocl}).id, "opencl:0:0");
  EXPECT_EQ(opencl_request("", Devices{card, pocl}).id, "cuda:0");
  EXPECT_EQ(opencl_request("0:1", Devices{card, second_card, no_opencl}).id, "cuda:1");
  EXPECT_THAT(opencl_request("0:0", Devices{card, no_opencl}).notice,
              HasSubstr("only CUDA reaches the card"));
  EXPECT_THROW(opencl_request("2:0", Devices{card, gpu}), DeviceError);
  EXPECT_THAT([&] { opencl_request("", Devices{no_opencl}); },
              ThrowsMessage<DeviceError>(HasSubstr("no driver")));
}

}  // namespace
}  // namespace stanpede::cmdstan
