// Advice on how the parameters enter the density.
#include <fmt/core.h>

#include <algorithm>

#include "syntax/advice/advice.hpp"
#include "syntax/advice/flow.hpp"
#include "syntax/names.hpp"
#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

bool is_density_call(const Expr& e) {
  return e.kind == ExprKind::Call && (is_density(e.name) || is_unnormalized(e.name)) && !e.operands.empty();
}

bool has_density_call(const Expr& e) {
  return is_density_call(e) || std::ranges::any_of(e.operands, has_density_call);
}

bool only_rejects(const Stmt& stmt) {
  if (stmt.kind == StmtKind::Reject || stmt.kind == StmtKind::FatalError) return true;
  const bool holds = stmt.kind == StmtKind::Block || stmt.kind == StmtKind::If;
  return holds && std::ranges::all_of(stmt.body, only_rejects);
}

class ParameterReview {
 public:
  ParameterReview(const Program& program, std::vector<Advice>& advice)
      : program_(program), flow_(program), advice_(advice) {}

  void run() {
    for (const Flow::Step& step : flow_.steps()) {
      note_statement(*step.stmt, step.scope);
      for (const Expr* whole : expressions_of(*step.stmt)) {
        for_each_part(*whole, [&](const Expr& e) { note_expression(e, step.scope); });
      }
    }
    for (const Stmt& stmt : program_.block(Block::Parameters)) {
      review_use(*stmt.declaration);
      review_bounds(*stmt.declaration);
    }
    review_repeated_priors();
    if (adjusts_) return;
    for (const Location& where : curved_outcomes_) {
      advice_.push_back(
          {where,
           "The left side of this '~' is a non-linear function of parameters, and nothing adds "
           "the log of its Jacobian determinant. The distribution will not be the one stated."});
    }
  }

 private:
  void note_statement(const Stmt& stmt, const Function* scope) {
    const bool is_increment = stmt.kind == StmtKind::AddTarget || stmt.kind == StmtKind::AddJacobian;
    if (is_increment || stmt.kind == StmtKind::Tilde || stmt.declaration) {
      for (const Expr* e : expressions_of(stmt)) {
        const bool is_local_value = stmt.declaration && e == &stmt.declaration->value;
        if (!is_local_value) used_.merge(flow_.parameters_in(*e, scope));
      }
    }
    if (is_increment && !has_density_call(stmt.operands[0])) {
      adjusts_ |= flow_.is_curved(stmt.operands[0], scope) || stmt.kind == StmtKind::AddJacobian ||
                  !variable_behind(stmt.operands[0]);
    }
    if (stmt.kind == StmtKind::Tilde && flow_.is_curved(stmt.operands[0].operands[0], scope)) {
      curved_outcomes_.push_back(stmt.where);
    }
    if (stmt.kind == StmtKind::While || (stmt.kind == StmtKind::If && !only_rejects(stmt))) {
      note_condition(stmt.operands[0], scope);
    }
  }

  void note_expression(const Expr& e, const Function* scope) {
    if (e.kind == ExprKind::Conditional) note_condition(e.operands[0], scope);
    if (is_density_call(e)) with_prior_.merge(flow_.parameters_in(e.operands[0], scope));
  }

  void note_condition(const Expr& condition, const Function* scope) {
    Flow::Names names = flow_.parameters_in(condition, scope);
    if (names.empty()) return;
    advice_.push_back({condition.where,
                       fmt::format("This condition depends on {}. The density may jump where it changes, and "
                                   "a gradient cannot tell the sampler so.",
                                   listed({names.begin(), names.end()}, " and "))});
    used_.merge(names);
  }

  // The clients' own tests match the first words of these two.
  void review_use(const Declaration& parameter) {
    if (!used_.contains(parameter.name)) {
      say(parameter, "was declared but was not used in the density.");
    } else if (!with_prior_.contains(parameter.name)) {
      say(parameter, "has no priors, so it gets a flat one. Unless it is bounded, that is improper.");
    }
  }

  void review_bounds(const Declaration& parameter) {
    const std::optional<double> lower = literal_value(parameter.type.lower);
    const std::optional<double> upper = literal_value(parameter.type.upper);
    if (!lower || !upper) return;
    if (*lower >= *upper) return say(parameter, "has a lower bound that is not below its upper bound.");
    if (*upper == 1 && (*lower == 0 || *lower == -1)) return;
    say(parameter, "has two fixed bounds. Unless values beyond them are impossible, use a prior instead.");
  }

  // Only statements that always run, on a whole variable, are sure to repeat one another.
  void review_repeated_priors() {
    Flow::Names seen;
    for (const Stmt& stmt : program_.block(Block::Model)) {
      const bool adds = stmt.kind == StmtKind::Tilde || stmt.kind == StmtKind::AddTarget;
      if (!adds || !is_density_call(stmt.operands[0])) continue;
      const Expr& outcome = stmt.operands[0].operands[0];
      if (outcome.kind != ExprKind::Variable || flow_.parameters_in(outcome, nullptr).empty()) continue;
      if (seen.insert(outcome.name).second) continue;
      advice_.push_back(
          {stmt.where, fmt::format("{} already has a prior. The two densities multiply.", outcome.name)});
    }
  }

  void say(const Declaration& parameter, const char* what) {
    advice_.push_back({parameter.where, fmt::format("The parameter {} {}", parameter.name, what)});
  }

  const Program& program_;
  Flow flow_;
  std::vector<Advice>& advice_;
  Flow::Names used_;
  Flow::Names with_prior_;
  std::vector<Location> curved_outcomes_;
  bool adjusts_ = false;  // whether some term could be a Jacobian
};

}  // namespace

void find_doubtful_parameters(const Program& program, std::vector<Advice>& advice) {
  ParameterReview(program, advice).run();
}

}  // namespace stanpede::syntax
