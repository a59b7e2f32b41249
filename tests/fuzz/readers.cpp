#include "fuzz/readers.hpp"

#include <new>

#include "fitting/run/loading.hpp"
#include "fitting/run/nuts.hpp"
#include "frontends/cmdstan/argument.hpp"
#include "frontends/cmdstan/stanc_flags.hpp"
#include "io/chain_reader.hpp"
#include "io/data_file.hpp"
#include "io/dump_reader.hpp"
#include "io/json_reader.hpp"
#include "io/json_writer.hpp"
#include "io/scratch_folder.hpp"
#include "io/table_reader.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "support/fingerprint.hpp"
#include "syntax/advice/advice.hpp"
#include "syntax/format/format.hpp"

namespace stanpede::fuzz {
namespace {

const ScratchFolder& scratch() {
  static const ScratchFolder folder;
  return folder;
}

void read_program(std::string_view text) {
  if (text.find("include") != text.npos && text.find('/') != text.npos) {
    throw InputError("this might include a file from outside the scratch folder");
  }
  syntax::ParsedProgram program =
      syntax::parse_program({scratch().path("model.stan"), std::string(text)}, {});
  syntax::check_program(program);
  std::vector<syntax::Advice> advice;
  syntax::find_misleading_operators(*program.tree, advice);
  syntax::find_unassigned_variables(*program.tree, advice);
  syntax::find_doubtful_parameters(*program.tree, advice);
  syntax::find_doubtful_distributions(*program.tree, advice);
  syntax::format_program(program, {});
}

// Asks for each variable as it is, and in a shape that it lacks.
void use_variables(const io::Variables& variables) {
  const io::DataFile file = io::DataFile::from_variables(variables, "data");
  for (const auto& [name, variable] : variables) {
    for (const std::vector<int>& dims : {variable.dims, {3, 2}}) {
      try {
        const io::Wanted wanted{name, dims, "real"};
        size_t count = 1;
        for (const int dim : dims) count *= dim;
        ensure(file.reals(wanted).size() == count, "a variable has the wanted size");
        file.ints(wanted);
      } catch (const InputError&) {  // the other variables are still of use
      }
    }
  }
}

void read_dump(std::string_view text) {
  try {
    use_variables(io::read_dump_variables(text, "data.R"));
  } catch (const std::bad_alloc&) {
    throw InputError("a few letters can spell a long sequence, and the fuzzer's memory is small");
  }
}

void read_table(std::string_view text) {
  io::looks_like_table(text, "data");
  use_variables(io::read_table(text, "data.csv").columns);
}

void read_json(std::string_view text) {
  use_variables(io::read_json_variables(std::string(text), "data.json"));
}

void read_draws(std::string_view bytes) {
  const io::ChainReaders chains = io::open_chains({scratch().write("chain-1.csv", bytes)});
  io::ChainReader& chain = *chains.front();
  std::vector<double> draws(chain.draws());
  const std::span<double> column = draws;
  for (size_t k = 0; k < chain.columns().size(); ++k) chain.read_columns({&column, 1});
}

// A word on each line: for stanc if the first starts with a dash, else for a model's executable.
void read_arguments(std::string_view text) {
  const std::vector<std::string_view> lines = io::split(io::trim_spaces(text), '\n');
  const std::vector<std::string> words(lines.begin(), lines.end());
  if (text.starts_with('-')) {
    cmdstan::parse_stanc_flags(words);
    return;
  }
  const cmdstan::Call call = cmdstan::parse_arguments(words);
  cmdstan::echo_settings(call.settings, "# ");
  io::json_object([&](io::JsonWriter& json) { cmdstan::write_settings(json, call.settings); });
}

class NoSink : public fitting::Sink {
  void begin(const fitting::Layout&) override {}
  void take_row(const fitting::Row&) override {}
  void take_adaptation(int, const fitting::Adaptation&) override {}
  void finish(std::span<const fitting::Timing>) override {}
};

// The program and the settings are those of the stored runs in tests/resume. The bytes get a right checksum,
// since a wrong one would end every trial at the door.
void read_checkpoint(std::string_view bytes) {
  static const auto model =
      fitting::load_model(fitting::load_program({"model.stan", read_text_file(STANPEDE_RESUMED_MODEL)}, {},
                                                [](std::string_view) {}),
                          io::DataFile::from_text(R"({"terms": 1})"), {.device = "cpu"});
  bytes.remove_suffix(std::min(bytes.size(), kFingerprintLength));
  const Archive checkpoint = Archive::to_restore(std::string(bytes) + fingerprint(bytes), "checkpoint");
  std::string adaptation;
  checkpoint.group("given").text("adaptation", adaptation);
  fitting::NutsSettings settings =
      fitting::with_defaults(*model, {.chains = 2}, inference::adaptation_named(adaptation), 150);
  settings.chain.adapts_trajectories = false;  // the samples are of format 1
  settings.chain.draws = 200;
  settings.chain.max_depth = 4;
  NoSink sink;
  fitting::run_nuts(*model, settings, {}, sink, [](const inference::Progress&) { return true; },
                    {.earlier = checkpoint, .go_on_from = [](const std::vector<fitting::EarlierChain>&) {}});
}

Reader tolerating_refusals(void (*read)(std::string_view)) {
  return [read](std::string_view bytes) {
    try {
      read(bytes);
      return true;
    } catch (const InputError&) {
      return false;
    } catch (const UsageError&) {
      return false;
    }
  };
}

}  // namespace

const std::map<std::string, Reader>& readers() {
  static const std::map<std::string, Reader> all = {
      {"stan", tolerating_refusals(read_program)},
      {"dump", tolerating_refusals(read_dump)},
      {"json", tolerating_refusals(read_json)},
      {"table", tolerating_refusals(read_table)},
      {"draws", tolerating_refusals(read_draws)},
      {"arguments", tolerating_refusals(read_arguments)},
      {"checkpoint", tolerating_refusals(read_checkpoint)},
  };
  return all;
}

}  // namespace stanpede::fuzz
