#include "fitting/run/method_records.hpp"

namespace stanpede::fitting {
namespace {

using io::Setting;
using Algorithm = inference::OptimizerSettings::Algorithm;

std::vector<Setting> search_settings(const inference::OptimizerSettings& settings) {
  if (settings.algorithm == Algorithm::Newton) return {};
  std::vector<Setting> members = {{"init_alpha", settings.init_alpha},     {"tol_obj", settings.tol_obj},
                                  {"tol_rel_obj", settings.tol_rel_obj},   {"tol_grad", settings.tol_grad},
                                  {"tol_rel_grad", settings.tol_rel_grad}, {"tol_param", settings.tol_param}};
  if (settings.algorithm == Algorithm::Lbfgs) members.emplace_back("history_size", settings.history_size);
  return members;
}

}  // namespace

Setting describe_method(const OptimizeSettings& settings) {
  const inference::OptimizerSettings& optimizer = settings.optimizer;
  return Setting::choice(
      "method", "optimize",
      {Setting::choice("algorithm",
                       std::string(settings::kOptimizer.names[static_cast<int>(optimizer.algorithm)]),
                       search_settings(optimizer)),
       {"jacobian", settings.jacobian},
       {"iter", optimizer.iterations},
       {"save_iterations", settings.save_iterations}});
}

Setting describe_method(const LaplaceSettings& settings) {
  return Setting::choice(
      "method", "laplace",
      {{"jacobian", settings.jacobian}, {"draws", settings.draws}, {"calculate_lp", settings.calculate_lp}});
}

Setting describe_method(const PathfinderSettings& settings) {
  std::vector<Setting> members = search_settings(settings.lbfgs);
  members.insert(members.end(), {{"num_psis_draws", settings.draws},
                                 {"num_paths", settings.paths},
                                 {"psis_resample", settings.psis_resample},
                                 {"calculate_lp", settings.calculate_lp},
                                 {"max_lbfgs_iters", settings.lbfgs.iterations},
                                 {"num_draws", settings.path_draws},
                                 {"num_elbo_draws", settings.elbo_draws}});
  return Setting::choice("method", "pathfinder", std::move(members));
}

Setting describe_method(const VariationalSettings& settings) {
  const inference::AdviSettings& advi = settings.advi;
  return Setting::choice("method", "variational",
                         {Setting::choice("algorithm", advi.full_rank ? "fullrank" : "meanfield"),
                          {"iter", advi.iterations},
                          {"grad_samples", advi.grad_samples},
                          {"elbo_samples", advi.elbo_samples},
                          {"eta", advi.eta},
                          Setting::group("adapt", {{"engaged", advi.adapt}, {"iter", advi.adapt_iterations}}),
                          {"tol_rel_obj", advi.tol_rel_obj},
                          {"eval_elbo", advi.eval_elbo},
                          {"output_samples", settings.draws}});
}

Setting describe_generate(const std::string& fitted_params) {
  return Setting::choice("method", "generate_quantities", {Setting::text("fitted_params", fitted_params)});
}

}  // namespace stanpede::fitting
