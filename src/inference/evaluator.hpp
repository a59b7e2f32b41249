// Evaluates a density at many points: in one batch where it prefers that, else shared among threads.
#pragma once

#include <functional>
#include <memory>

#include "density/density.hpp"
#include "inference/hmc/hamiltonian.hpp"

namespace stanpede {
class ThreadPool;
}

namespace stanpede::inference {

// Shares out lists of independent jobs, unless they prove too short to repay it.
class Workers {
 public:
  explicit Workers(int threads);
  ~Workers();

  int size() const { return threads_; }
  // Calls job(index, worker) for each index below `count`. No two calls with the same worker overlap.
  void for_each(int count, const std::function<void(int index, int worker)>& job);

 private:
  int threads_;
  bool jobs_are_long_ = false;        // in the last list
  std::unique_ptr<ThreadPool> pool_;  // made on first need
};

class Evaluator {
 public:
  using Fill = std::function<void(int index, std::span<double> point)>;
  using Take = std::function<void(int index, const Evaluation& evaluation)>;

  Evaluator(const Density& density, int threads);

  const Density& density() const { return density_; }
  int dimension() const { return density_.dimension(); }
  Workers& workers() { return workers_; }

  // Calls for different indexes may overlap, and come in any order.
  void evaluate(int count, const Fill& fill, const Take& take);
  // Completes positions whose points are set.
  void evaluate(std::span<Position> positions);
  Position at(std::span<const double> point);

 private:
  void evaluate_together(int first, int count, const Fill& fill, const Take& take);

  const Density& density_;
  Workers workers_;
  std::vector<std::unique_ptr<DensityBatch>> batches_;  // for each worker, or just one
  int slots_ = 0;                                       // of that one
};

// Whether the log density and all of the gradient are finite.
bool is_finite(const Evaluation& evaluation);

}  // namespace stanpede::inference
