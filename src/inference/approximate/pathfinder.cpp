#include "inference/approximate/pathfinder.hpp"

#include <algorithm>
#include <numeric>

#include "inference/hmc/vector_loops.hpp"
#include "inference/optimize/quasi_newton.hpp"

namespace stanpede::inference {
namespace {

// The covariance that BFGS builds from the secants, starting at a diagonal D D. Between the D's it is the
// identity, but for the span of the secants. So with an orthonormal basis Q of that span, and R'R for what
// happens there, A is D (I + Q (R' - I) Q').
struct LowRankScale {
  Vector deviations;
  RowMatrix basis;
  RowMatrix root;

  static std::optional<LowRankScale> of(Vector variances, const std::deque<Secant>& secants) {
    LowRankScale scale{std::move(variances)};
    for (double& deviation : scale.deviations) deviation = std::sqrt(deviation);
    RowMatrix rows(2 * secants.size(), scale.deviations.size());
    for (size_t j = 0; j < secants.size(); ++j) {
      for (size_t k = 0; k < rows.columns; ++k) {
        rows[2 * j][k] = secants[j].step[k] / scale.deviations[k];
        rows[2 * j + 1][k] = secants[j].fall[k] * scale.deviations[k];
      }
    }
    scale.basis = orthonormal_basis(rows);
    RowMatrix covariance = identity(scale.basis.rows);
    for (size_t j = 0; j < secants.size(); ++j) {
      update_covariance(covariance, {times(scale.basis, rows[2 * j]), times(scale.basis, rows[2 * j + 1]),
                                     secants[j].product});
    }
    std::optional<RowMatrix> root = cholesky_factor(covariance);
    if (!root) return std::nullopt;
    scale.root = std::move(*root);
    return scale;
  }

  double log_determinant() const {
    double sum = log_diagonal_product(root);
    for (const double deviation : deviations) sum += std::log(deviation);
    return sum;
  }

  void operator()(std::span<double> z) const {
    const Vector inner = times(basis, z);
    Vector mapped(inner.size());
    for (size_t k = 0; k < inner.size(); ++k) add_multiple(inner[k], root[k], mapped);
    replace_in_span(z, inner, mapped);
    spread(z);
  }

  // A A' x
  Vector covariance_times(Vector x) const {
    spread(x);
    const Vector inner = times(basis, x);
    replace_in_span(x, inner, times(root, inner));
    (*this)(x);
    return x;
  }

  void replace_in_span(std::span<double> x, const Vector& before, const Vector& after) const {
    for (size_t k = 0; k < basis.rows; ++k) add_multiple(after[k] - before[k], basis[k], x);
  }

  void spread(std::span<double> x) const {
    for (size_t k = 0; k < x.size(); ++k) x[k] *= deviations[k];
  }
};

struct Walker {
  Path& path;
  QuasiNewton climber;
  std::optional<Gaussian> candidate;

  void approximate() {
    candidate.reset();
    if (!climber.has_new_secant()) return;
    std::optional<LowRankScale> scale = LowRankScale::of(climber.variances(), climber.secants());
    if (!scale) return;
    Vector mean = scale->covariance_times(climber.iterate().position.gradient);
    add_multiple(1, climber.iterate().position.point, mean);
    candidate = Gaussian{std::move(mean), scale->log_determinant(), std::move(*scale)};
  }

  void report(double elbo, int draws) {
    path.evaluations += climber.iterate().evaluations - path.last.evaluations + draws;
    path.last = climber.iterate();
    path.last_elbo = std::isfinite(elbo) ? elbo : -HUGE_VAL;
    if (path.last_elbo <= path.best_elbo) return;
    path.best = std::move(candidate);
    path.best_elbo = elbo;
    path.best_iteration = path.last.iteration;
  }
};

void estimate_elbos(Evaluator& evaluator, const PathSettings& settings, std::vector<Walker*> walkers) {
  for (Walker* walker : walkers) {
    if (!walker->candidate) walker->report(-HUGE_VAL, 0);
  }
  std::erase_if(walkers, [](const Walker* walker) { return !walker->candidate; });
  const int draws = settings.elbo_draws;
  Vector ratios(walkers.size() * draws);
  evaluator.evaluate(
      static_cast<int>(ratios.size()),
      [&](int k, std::span<double> point) {
        const Walker& walker = *walkers[k / draws];
        const Sample sample{settings.seed, walker.path.id,
                            kFirstSearchDraw * walker.climber.iterate().iteration};
        ratios[k] = -walker.candidate->draw(sample.stream(k % draws), point);
      },
      [&](int k, const Evaluation& evaluation) { ratios[k] += evaluation.log_density; });
  for (size_t k = 0; k < walkers.size(); ++k) {
    const std::span<const double> own = std::span(ratios).subspan(k * draws, draws);
    const double mean = std::accumulate(own.begin(), own.end(), 0.0) / draws;
    walkers[k]->report(mean - walkers[k]->candidate->log_density_at_mean(), draws);
  }
}

}  // namespace

std::vector<Path> follow_paths(Evaluator& evaluator, const PathSettings& settings,
                               std::vector<Position> starts, const PathWatcher& watch) {
  std::vector<Path> paths;
  paths.reserve(starts.size());  // the walkers refer to them
  std::deque<Walker> walkers;
  std::vector<Walker*> active;
  for (Position& start : starts) {
    QuasiNewton climber(settings.lbfgs, first_iterate(std::move(start)), 1);
    paths.push_back({.id = settings.first_id + static_cast<int>(paths.size()),
                     .last = climber.iterate(),
                     .evaluations = 1});
    walkers.push_back({paths.back(), std::move(climber)});
    active.push_back(&walkers.back());
  }
  while (std::ranges::all_of(active, [&](const Walker* walker) { return watch(walker->path); })) {
    std::erase_if(active, [](const Walker* walker) { return walker->climber.finished(); });
    if (active.empty()) break;
    std::vector<QuasiNewton*> climbers(active.size());
    std::ranges::transform(active, climbers.begin(), [](Walker* walker) { return &walker->climber; });
    iterate_together(evaluator, climbers);
    evaluator.workers().for_each(static_cast<int>(active.size()),
                                 [&](int k, int) { active[k]->approximate(); });
    estimate_elbos(evaluator, settings, active);
  }
  return paths;
}

}  // namespace stanpede::inference
