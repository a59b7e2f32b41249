// A Stan program with its data, compiled for a device. Front ends need nothing else of the compiler.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/variant.hpp"
#include "density/density.hpp"
#include "model/variable.hpp"

namespace stanpede::compiler {
struct Explanation;
struct PrecisionForecast;
}  // namespace stanpede::compiler
namespace stanpede::io {
class DataFile;
}
namespace stanpede::syntax {
struct Program;
}
namespace stanpede::targets {
struct DeviceInfo;
}

namespace stanpede::model {

// What each of several devices or ranks takes.
enum class Split : uint8_t { Chains, Rows };

// Which terms a log density has. The sampler takes the default.
struct DensityForm {
  bool jacobian = true;
  bool drop_constants = true;
  // If so, a point is followed by a direction, and stands for the log density's derivative along that. So the
  // gradient is the Hessian times the direction, followed by the log density's own gradient.
  bool is_directional = false;
  // A float32 gradient rejects a point, or is not finite, wherever float32 fails. It never ends a fit.
  compiler::Variant variant = compiler::Variant::Gradient;
  auto operator<=>(const DensityForm&) const = default;
};

struct ModelOptions {
  std::string device = "auto";  // or ids, with commas between them
  Split split = Split::Chains;
  uint64_t device_memory = 0;                    // the most bytes to take on each device; 0 for no limit
  bool over_ranks = false;                       // whether, under `mpirun`, the other ranks take part
  int chains = 4;                                // how many will run, for the choice of device
  int cores = 1;                                 // that all the chains may use, likewise
  uint64_t seed = 0;                             // for random numbers in transformed data
  std::function<void(std::string_view)> output;  // takes what the program prints, from any thread
  // If set, takes the IR after each pass, and the emitted code.
  std::function<void(std::string_view title, std::string_view text)> dump;
  // The density to compile at once, if any; only this one is shared among ranks. Others are compiled on first
  // use.
  std::optional<DensityForm> density = DensityForm{};
  // For the choice of device: how many processes like this one run side by side, as R's do.
  int processes = 1;
  // If set, the model lets go of the data that neither its share of the rows nor its outputs read, once those
  // are open.
  std::function<io::DataFile()> read_data_again;
  // Whether the caller can use mixed precision. The choice of device counts on it, and may take one that has
  // no float64.
  bool allows_float32 = false;
};

// Turns unconstrained points into rows of output, on the host. One thread uses it at a time.
class OutputWriter {
 public:
  virtual ~OutputWriter() = default;
  // Fills a value for each kept column. The random numbers depend on (seed, chain, draw) alone. If the
  // program rejects the point, gives the message, and fills in NaN from the block that failed on. Throws
  // InputError if the program ends the fit.
  virtual std::string write(std::span<const double> point, uint64_t seed, int chain, int64_t draw,
                            std::span<double> row) = 0;
};

// Any thread may call its members.
class Model {
 public:
  // `program` must be type-checked. The model does not keep `data`.
  Model(std::shared_ptr<const syntax::Program> program, const io::DataFile& data,
        const ModelOptions& options);
  ~Model();

  // As ModelOptions::allows_float32, for a model that has not compiled a density yet.
  void allow_float32() const;
  // Where the densities run. The first one to be compiled settles it; until then it is the host.
  const targets::DeviceInfo& device() const;
  int dimension() const;
  const Density& density(DensityForm form = {}) const;
  // Cycles for one chain's gradient, as forecast for a typical core: the same on every machine and device. 0
  // until a density is compiled.
  double gradient_work() const;
  // For the device that is settled.
  compiler::PrecisionForecast precision_forecast() const;
  // With a point for each chain, the kernels are timed too.
  compiler::Explanation explain(std::span<const std::vector<double>> points) const;

  // Parameters, transformed parameters and generated quantities, in the order of their columns.
  const std::vector<Variable>& variables() const;
  const std::vector<std::string>& columns() const;
  std::vector<std::string> columns(const Keep& keep) const;
  // What is not kept is not computed, and what is kept has the same random numbers as in a full row.
  std::unique_ptr<OutputWriter> open_outputs(const Keep& keep = {}) const;

  // As CmdStan lists them: with the first index fastest, even in an array whose coordinates run otherwise.
  std::vector<std::string> coordinate_names() const;
  // For people: "b[2,1]", or as much of that as a coordinate belongs to.
  std::string parameter_at(int coordinate) const;
  // From the parameters' columns to a point. They throw InputError for values that break a constraint by
  // more than a file's rounding explains, and for a parameter that the file lacks.
  std::vector<double> unconstrain(std::span<const double> columns) const;
  std::vector<double> unconstrain(const io::DataFile& values) const;
  // A function that overwrites those coordinates of an unconstrained point for which the file has values.
  std::function<void(std::span<double>)> initial_values(const io::DataFile& values) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// What a rank other than 0 does in place of making the model: see distributed/rank_group.hpp. It frees the
// data that is not its own.
[[noreturn]] void serve_leader(std::shared_ptr<const syntax::Program> program, io::DataFile data,
                               ModelOptions options);

}  // namespace stanpede::model
