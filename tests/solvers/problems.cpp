#include "solvers/problems.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include "analysis/legality.hpp"
#include "passes/memory/bufferise.hpp"
#include "targets/cpu/passes/schedule.hpp"
#include "targets/gpu/passes/schedule.hpp"

namespace stanpede::testing {
namespace {

// The derivative by a row's weight is its solution. The point has the weights, and then each row's shifts.
std::string program_of(const std::string& functions, const std::string& solution) {
  return "functions {" + functions + R"(}
    data { int N; array[N] int kind; array[N] real sizes; array[N, 3] real inputs, units, d; }
    parameters { vector[N] weight; array[N, 3] real shift; }
    model {
      for (n in 1:N) {
        array[3] real p;
        for (j in 1:3) p[j] = inputs[n, j] + units[n, j] * shift[n, j];
        target += weight[n] * )" +
         solution + "(kind[n], p, d[n]) / sizes[n]; } }";
}

std::ostream& operator<<(std::ostream& out, const Inputs& inputs) {
  return out << '[' << inputs[0] << ", " << inputs[1] << ", " << inputs[2] << ']';
}

std::string data_of(const std::vector<Problem>& problems) {
  std::ostringstream out;
  out.precision(17);
  out << "{\"N\": " << problems.size();
  const auto column = [&](const char* name, auto member) {
    out << ", \"" << name << "\": ";
    for (const Problem& problem : problems)
      out << (&problem == problems.data() ? "[" : ", ") << problem.*member;
    out << ']';
  };
  column("kind", &Problem::kind);
  column("sizes", &Problem::size);
  column("inputs", &Problem::inputs);
  column("units", &Problem::units);
  column("d", &Problem::data);
  return out.str() + "}";
}

}  // namespace

double Draws::between(double low, double high) {
  return low + ((high - low) * std::ldexp(static_cast<double>(engine_() >> 11), -53));
}

double Draws::scale(double low, double high) { return std::exp(between(std::log(low), std::log(high))); }

void expect_known_solutions(const std::string& functions, const std::vector<Problem>& problems, Target target,
                            int order, double tolerance) {
  SCOPED_TRACE(std::string(name_of(target)) + ", order " + std::to_string(order));
  const size_t rows = problems.size(), dimension = rows * (1 + kInputs);
  std::vector<double> point(dimension);
  std::fill_n(point.begin(), rows, 1);
  Draws draws(order);
  while (point.size() < dimension << (order - 1)) point.push_back(draws.between(-1, 1));
  const auto evaluate = [&](const char* solution, Target on) {
    const Subject subject(program_of(functions, solution), data_of(problems), on);
    return order == 1 ? subject.evaluate(point) : subject.evaluate_along(point);
  };
  const Evaluation found = evaluate("solved", target), known = evaluate("known", Target::Reference);
  ASSERT_EQ(known.rejection, "");
  ASSERT_EQ(found.rejection, "");
  ASSERT_EQ(found.gradient.size(), point.size());
  for (size_t k = 0; k < point.size(); ++k) {
    const size_t place = k % dimension;
    const Problem& problem = problems[place < rows ? place : (place - rows) / kInputs];
    EXPECT_NEAR(found.gradient[k], known.gradient[k], tolerance * (1 + std::abs(known.gradient[k])))
        << (place < rows ? "the value" : "input " + std::to_string(1 + ((place - rows) % kInputs))) << " of "
        << data_of({problem});
  }
}

std::string rejection_of(const std::string& program, Target target, double point) {
  return Subject(program, "{}", target).evaluate({point}).rejection;
}

void expect_side_by_side(const std::string& program, int rows) {
  const Subject subject(program, "{\"N\": " + std::to_string(rows) + "}", Target::Optimised);
  const auto on_lanes = [&](int lanes) {
    ir::Program gradient = subject.optimised_gradient();
    targets::cpu::schedule_for_cpu(gradient, {.lanes = lanes});
    return gradient;
  };
  const ir::Program on_four = on_lanes(4), on_eight = on_lanes(8);
  const ir::Program for_gpu = targets::gpu::schedule_for_gpu(subject.optimised_gradient(), {});
  for (const ir::Program* scheduled : {&on_four, &on_eight, &for_gpu}) {
    int whiles = 0;
    for (ir::Stmt* top : scheduled->entry().body->stmts) {
      EXPECT_TRUE(analysis::can_run(*top, analysis::Executor::Gpu));
      ir::walk(*top, [&](const ir::Stmt& stmt) {
        if (stmt.op != ir::Op::While) return;
        ++whiles;
        EXPECT_TRUE(top->op == ir::Op::Map && top->operands[0]->as_int() > rows / 2 &&
                    top->mapping != ir::Mapping::Serial);
      });
    }
    EXPECT_GT(whiles, 0);
  }
  const ir::Program in_buffers = passes::bufferise(for_gpu, passes::Results::Packed);
  ir::walk(*in_buffers.entry().body, [](const ir::Stmt& stmt) { EXPECT_NE(stmt.op, ir::Op::NewTape); });
}

}  // namespace stanpede::testing
