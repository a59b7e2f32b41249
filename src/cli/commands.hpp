// The commands, and the arguments that each takes. A command reports a fault by throwing one of
// support/errors.hpp.
#pragma once

#include <string>
#include <vector>

#include "inference/chain.hpp"
#include "support/threads.hpp"

namespace stanpede::cli {

// Wherever a model runs.
struct ModelArguments {
  std::string program;
  std::string data;
  std::string device = "auto";
  std::string split = "chains";
  uint64_t device_memory = 0;
  int threads = available_cores();
  std::string dump;
};

struct SampleArguments {
  ModelArguments model;
  std::string output;
  bool overwrite = false;
  int chains = 4;
  inference::ChainSettings chain;
  int thin = 1;
  std::vector<std::string> init;  // a radius, a file, or a file for each chain
};

struct EvaluateArguments {
  ModelArguments model;
  std::string points;
};

struct BenchArguments {
  ModelArguments model;
  int chains = 4;
  bool json = false;
};

struct ExplainArguments {
  ModelArguments model;
  int chains = 4;
  bool measure = false;
  bool json = false;
};

void sample(const SampleArguments& arguments);
void check(const std::string& program);
void evaluate(const EvaluateArguments& arguments);
void bench(const BenchArguments& arguments);
void explain(const ExplainArguments& arguments);
void devices(bool json);
void doctor();
void summary(const std::vector<std::string>& paths);

}  // namespace stanpede::cli
