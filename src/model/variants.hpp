// The two programs that mixed precision needs beside a placed gradient, and the memory that the three share.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "compiler/precision_forecast.hpp"
#include "model/placement.hpp"

namespace stanpede::model {

// As a clause; empty if there is none. `parts` counts the devices and ranks that share the density.
std::string obstacle_to_float32(const ir::Program& density, int parts);

// Roughly, for the data and for the temporaries of all chains.
double bytes_on_card(const compiler::Job& job, compiler::Variant variant);
// A card that holds the float64 gradient does not give that up for the float32 one.
bool has_room_for_float32(const compiler::Job& job, const targets::DeviceInfo& card);
// The most bytes that a gradient may take; 0 for all that there are. Where the float64 one must be streamed
// anyway, it makes do with what the other leaves.
uint64_t room_for(const compiler::Job& job, const targets::DeviceInfo& card, compiler::Variant variant);

struct Located {
  std::shared_ptr<targets::Executable> executable;
  bool on_host = true;
};

class Variants {
 public:
  // It takes the placement's float32 gradient, if there is one, and refers to the compiler.
  Variants(const compiler::Compiler& compiler, compiler::Pipeline optimised, Placement& placement,
           Located gradient);

  compiler::PrecisionForecast forecast() const;
  // The float64 gradient stands in for a variant that there is no way to, or no room for.
  Located compile(compiler::Variant variant) const;

 private:
  bool has_own_value() const;

  const compiler::Compiler& compiler_;
  std::optional<compiler::Pipeline> optimised_;  // unless there is an obstacle
  std::shared_ptr<targets::Device> device_;
  compiler::Job job_;
  compiler::Job typical_;
  std::string obstacle_;
  Located gradient_;
  std::shared_ptr<targets::Executable> float32_;
};

}  // namespace stanpede::model
