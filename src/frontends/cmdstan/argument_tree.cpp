// The names and their order are CmdStan 2.39's. Defaults and ranges are those of inference/settings.def, but
// where CmdStan's differ, or a setting is CmdStan's alone.
#include <algorithm>
#include <cmath>
#include <utility>

#include "frontends/cmdstan/argument.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

using Kind = Argument::Kind;
using Members = std::vector<Argument>;
using Text = std::string_view;

using settings::Count;
using settings::Range;

// CmdStan sets most counts no upper limit.
Count unbounded(const Count& count) { return {count.preset, Range::from_to(count.range.least, INT32_MAX)}; }

Count from_zero(const Count& count) { return {count.preset, Range::from_to(0, count.range.most)}; }

Argument group(Text name, Text meaning, Members members = {}) {
  return {.name = name, .meaning = meaning, .members = std::move(members)};
}

Argument choice(Text name, Text meaning, Text preset, Members groups) {
  return {.kind = Kind::Choice,
          .name = name,
          .meaning = meaning,
          .preset = std::string(preset),
          .members = std::move(groups)};
}

Argument flag(Text name, Text meaning, bool preset) {
  return {.kind = Kind::Flag, .name = name, .meaning = meaning, .preset = preset ? "true" : "false"};
}

Argument text(Text name, Text meaning, const std::string& preset = "") {
  return {.kind = Kind::Text, .name = name, .meaning = meaning, .preset = preset};
}

Argument integer(Text name, Text meaning, const Count& setting) {
  return {.kind = Kind::Integer,
          .name = name,
          .meaning = meaning,
          .preset = std::to_string(setting.preset),
          .range = setting.range};
}

Argument real(Text name, Text meaning, const settings::Real& setting) {
  return {.kind = Kind::Real,
          .name = name,
          .meaning = meaning,
          .preset = io::format_number(setting.preset),
          .range = setting.range};
}

Argument jacobian(bool preset) {
  return flag("jacobian", "Whether the density has the Jacobian of the parameters' transforms", preset);
}

Argument chains() {
  return integer("num_chains", "Chains that this process runs", {1, settings::kChains.range});
}

Argument adaptation() {
  return group("adapt", "Tuning during warm-up",
               {flag("engaged", "Whether to tune the step size and the metric", true),
                real("gamma", "How strongly the step size is drawn to its first guess", settings::kGamma),
                real("delta", "The acceptance rate to aim for",
                     {settings::kAdaptDelta.preset, Range::from_to(0.1, 1)}),
                real("kappa", "How fast early step sizes are forgotten", settings::kKappa),
                real("t0", "Damps the first iterations of step size tuning", settings::kT0),
                integer("init_buffer", "Iterations before the metric's first window", settings::kFirstBuffer),
                integer("term_buffer", "Iterations after its last window", settings::kLastBuffer),
                integer("window", "The length of its first window", settings::kFirstWindow),
                flag("save_metric", "Whether to write the tuned metric to NAME_metric.json", false)});
}

Argument hmc() {
  return group(
      "hmc", "Hamiltonian Monte Carlo",
      {choice("engine", "What ends a trajectory", "nuts",
              {group("static", "A fixed time",
                     {real("int_time", "The time of each trajectory", settings::kIntegrationTime)}),
               group("nuts", "A U-turn",
                     {integer("max_depth", "The most doublings of a trajectory",
                              unbounded(settings::kMaxDepth))})}),
       choice("metric", "The form of the mass matrix", "diag_e",
              {group("unit_e", "The identity"), group("diag_e", "Diagonal"), group("dense_e", "Dense")}),
       text("metric_file", "A file whose inv_metric is the inverse mass matrix to start from"),
       real("stepsize", "The step size to start from", settings::kStepSize),
       real("stepsize_jitter", "The share by which the step size varies at random",
            settings::kStepSizeJitter)});
}

Argument sample() {
  return group(
      "sample", "Draws from the posterior by Markov chain Monte Carlo",
      {integer("num_samples", "Iterations after warm-up", from_zero(settings::kDraws)),
       integer("num_warmup", "Iterations of warm-up", settings::kWarmup),
       flag("save_warmup", "Whether to write warm-up's draws too", settings::kSaveWarmup.preset),
       integer("thin", "Keeps every Nth draw", settings::kThin), adaptation(),
       choice("algorithm", "The sampler", "hmc",
              {hmc(), group("fixed_param", "Holds the parameters still, and runs generated quantities")}),
       chains()});
}

Members bfgs_settings() {
  return {
      real("init_alpha", "The first step of the line search", settings::kInitAlpha),
      real("tol_obj", "Stops at a smaller change in the log density", settings::kTolObj),
      real("tol_rel_obj", "Stops at a smaller relative change, in machine epsilons", settings::kTolRelObj),
      real("tol_grad", "Stops at a shorter gradient", settings::kTolGrad),
      real("tol_rel_grad", "Stops at a smaller relative gradient, in machine epsilons",
           settings::kTolRelGrad),
      real("tol_param", "Stops at a shorter step", settings::kTolParam)};
}

Members lbfgs_settings(const Members& further = {}) {
  Members members = bfgs_settings();
  members.push_back(integer("history_size", "Steps that the estimate of curvature remembers",
                            unbounded(settings::kHistory)));
  members.insert(members.end(), further.begin(), further.end());
  return members;
}

Argument optimize() {
  return group("optimize", "Finds a mode",
               {choice("algorithm", "The optimizer", settings::kOptimizer.preset(),
                       {group("bfgs", "BFGS", bfgs_settings()),
                        group("lbfgs", "BFGS with limited memory", lbfgs_settings()),
                        group("newton", "Newton's method")}),
                jacobian(settings::kOptimizeJacobian.preset),
                integer("iter", "The most iterations", unbounded(settings::kOptimizeIterations)),
                flag("save_iterations", "Whether to write a row for each iteration",
                     settings::kSaveIterations.preset)});
}

Argument variational() {
  return group(
      "variational", "Fits a normal approximation by ADVI",
      {choice("algorithm", "The form of the covariance", settings::kAdviFamily.preset(),
              {group("meanfield", "Diagonal"), group("fullrank", "Dense")}),
       integer("iter", "The most iterations", unbounded(settings::kAdviIterations)),
       integer("grad_samples", "Draws for each estimate of the gradient",
               unbounded(settings::kAdviGradientDraws)),
       integer("elbo_samples", "Draws for each estimate of the ELBO", settings::kAdviElboDraws),
       real("eta", "The scale of the steps, unless it is tuned", settings::kAdviStepSize),
       group("adapt", "Tuning of eta",
             {flag("engaged", "Whether to tune eta", settings::kAdviAdapt.preset),
              integer("iter", "Iterations for each value tried", settings::kAdviAdaptIterations)}),
       real("tol_rel_obj", "Stops at a smaller relative change in the ELBO", settings::kAdviTolerance),
       integer("eval_elbo", "Iterations between estimates of the ELBO", settings::kAdviElboInterval),
       integer("output_samples", "Draws to write", from_zero(unbounded(settings::kAdviDraws)))});
}

Argument pathfinder() {
  return group(
      "pathfinder", "Draws from normal approximations along paths of L-BFGS",
      lbfgs_settings(
          {integer("num_psis_draws", "Draws to resample from all paths",
                   unbounded(settings::kPathfinderDraws)),
           integer("num_paths", "Paths", settings::kPaths),
           flag("save_single_paths", "Whether to write each path's draws and iterations", false),
           flag("psis_resample", "Whether to resample, or to write every path's draws",
                settings::kPsisResample.preset),
           flag("calculate_lp", "Whether to evaluate the draws, as resampling needs",
                settings::kPathfinderCalculateLp.preset),
           integer("max_lbfgs_iters", "The most iterations of a path", unbounded(settings::kPathIterations)),
           integer("num_draws", "Draws from each path", settings::kPathDraws),
           integer("num_elbo_draws", "Draws for each estimate of the ELBO", settings::kPathElboDraws)}));
}

Argument method() {
  return choice(
      "method", "What to do; \"method=\" may be left out", "sample",
      {sample(), optimize(), variational(),
       group(
           "diagnose", "Tests the model",
           {choice("test", "The test", "gradient",
                   {group("gradient", "Holds the gradient against finite differences",
                          {real("epsilon", "The step of the differences", settings::kDifferenceStep),
                           real("error", "The largest gap that passes", settings::kDifferenceTolerance)})})}),
       group("generate_quantities", "Runs generated quantities on the draws of an earlier fit",
             {text("fitted_params", "That fit's CSV file"), chains()}),
       pathfinder(),
       group("log_prob", "Evaluates the log density and its gradient",
             {text("unconstrained_params", "A file whose params_r is a point, or a list of them"),
              text("constrained_params", "A file of the parameters' values, or a fit's CSV file"),
              jacobian(true)}),
       group("laplace", "Draws from the normal approximation at a mode",
             {text("mode", "The CSV file of optimize, or a file of the parameters' values"),
              jacobian(settings::kLaplaceJacobian.preset),
              integer("draws", "Draws to write", unbounded(settings::kLaplaceDraws)),
              flag("calculate_lp", "Whether to evaluate the log density at each draw",
                   settings::kLaplaceCalculateLp.preset)})});
}

Argument output() {
  return group(
      "output", "The files to write",
      {text("file", "The CSV file. Chain K of several writes NAME_K.csv, unless commas list a name for each",
            "output.csv"),
       text("diagnostic_file", "A file for the algorithm's inner state"),
       integer("refresh", "Iterations between lines of progress, or 0 for none",
               {100, Range::from_to(0, INT32_MAX)}),
       integer("sig_figs", "Significant digits in the files, or -1 for 6", {8, Range::from_to(-1, 18)}),
       text("profile_file", "The file for the program's profile blocks", "profile.csv"),
       flag("save_cmdstan_config", "Whether to write these settings to NAME_config.json", false)});
}

}  // namespace

Argument argument_tree() {
  return group(
      "", "",
      {method(),
       integer("id", "The first chain's number, which selects its random stream", settings::kFirstId),
       group("data", "The data", {text("file", "A file in JSON or in R's dump format")}),
       text("init", "A file of initial values, or R to start uniformly in (-R, R) when unconstrained",
            io::format_number(settings::kInitRadius.preset)),
       group("random", "Random numbers",
             {integer("seed", "The seed, or -1 for a fresh one",
                      {-1, Range::from_to(-1, settings::kSeed.most)})}),
       output(),
       integer("num_threads", "The most threads, or -1 for one on each core. STAN_NUM_THREADS sets it too",
               {1, Range::from_to(-1, settings::kThreads.most)}),
       group("opencl", "The OpenCL device, as `stanpede devices` numbers it",
             {integer("device", "Its number within the platform, or -1 for the build's",
                      {-1, Range::from_to(-1, INT32_MAX)}),
              integer("platform", "Its platform, or -1 for the build's",
                      {-1, Range::from_to(-1, INT32_MAX)})})});
}

const Argument* Argument::find(std::string_view member) const {
  const auto found = std::ranges::find(members, member, &Argument::name);
  return found == members.end() ? nullptr : &*found;
}

Argument* Argument::find(std::string_view member) {
  return const_cast<Argument*>(std::as_const(*this).find(member));
}

const Argument& Argument::operator[](std::string_view member) const {
  const Argument* found = (kind == Kind::Choice ? find(value) : this)->find(member);
  ensure(found != nullptr, "an argument that is read is in the tree");
  return *found;
}

Argument& Argument::operator[](std::string_view member) {
  return const_cast<Argument&>(std::as_const(*this)[member]);
}

double Argument::real() const { return io::parse_number(value).value_or(NAN); }

}  // namespace stanpede::cmdstan
