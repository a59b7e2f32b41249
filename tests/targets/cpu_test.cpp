#include <cstring>
#include <limits>
#include <numeric>

#include "buffers/random_ir.hpp"
#include "passes/memory/bufferise.hpp"
#include "passes/memory/layout.hpp"
#include "support/errors.hpp"
#include "support/log_gamma.hpp"
#include "targets/cpu/cpu_device.hpp"

namespace stanpede::testing {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A value-form program, ready to run.
class Compiled {
 public:
  explicit Compiled(const ir::Program& program, passes::Results results = passes::Results::Packed,
                    const targets::CompileOptions& options = {},
                    const targets::cpu::Processor& processor = targets::cpu::this_processor(), int cores = 1)
      : executable_(
            targets::open_cpu(processor, cores)->compile(passes::bufferise(program, results), options)),
        batch_(executable_->open(1)) {}

  std::vector<double> run(const std::vector<double>& input) {
    std::ranges::copy(input, batch_->input(0).begin());
    batch_->run(1);
    return {batch_->output(0).begin(), batch_->output(0).end()};
  }

  ir::Runtime& runtime() { return batch_->runtime(0); }

 private:
  std::unique_ptr<targets::Executable> executable_;
  std::unique_ptr<targets::Batch> batch_;
};

class Cpu : public ::testing::Test {
 protected:
  Value* vector(int length) { return b.parameter(ir::array_of(ir::Scalar::F64, 1), {b.integer(length)}); }
  static ir::SitePtr site(ir::Site::Kind kind, std::vector<std::string> text) {
    return std::make_shared<ir::Site>(ir::Site{kind, {}, std::move(text)});
  }

  ir::Program program;
  ir::Builder b{program.add("main")};
};

TEST(RandomCpu, AgreesWithTheInterpreter) {
  targets::cpu::Processor narrow = targets::cpu::this_processor();
  if (narrow.lanes == 8) narrow = {narrow.triple, "haswell", "", 4};
  narrow.longest_block = 20;
  const char* asked = std::getenv("STANPEDE_TEST_PROGRAMS");
  for (int seed = 0; seed < (asked != nullptr ? std::atoi(asked) : 30); ++seed) {
    ir::Program program = RandomIr::make(seed);
    Compiled compiled(program, passes::Results::Packed, {.runs_once = seed % 5 == 4},
                      seed % 2 == 0 ? targets::cpu::this_processor() : narrow);
    compiled.run(std::vector(RandomIr::kInputs, 0.4));  // leaves stale values behind
    ASSERT_TRUE(are_close(compiled.run(RandomIr::input()), interpreted(program, RandomIr::input())))
        << "seed " << seed;
  }
}

TEST(RandomCpu, ThreadsDoNotChangeOneBit) {
  targets::cpu::Processor processor = targets::cpu::this_processor();
  if (processor.lanes == 8) processor = {processor.triple, "haswell", "", 4};
  processor.shortest_chunk = 0;
  const char* asked = std::getenv("STANPEDE_TEST_PROGRAMS");
  for (int seed = 0; seed < (asked != nullptr ? std::atoi(asked) : 10); ++seed) {
    const ir::Program program = RandomIr::make(seed);
    const std::vector<double> alone =
        Compiled(program, passes::Results::Packed, {}, processor).run(RandomIr::input());
    ASSERT_TRUE(are_close(alone, interpreted(program, RandomIr::input()))) << "seed " << seed;
    Compiled shared(program, passes::Results::Packed, {}, processor, 3);
    for (int run = 0; run < 20; ++run) {
      ASSERT_EQ(
          std::memcmp(shared.run(RandomIr::input()).data(), alone.data(), alone.size() * sizeof(double)), 0)
          << "seed " << seed;
    }
  }
}

// Each row is checked, stored, and added to one of 500 groups.
ir::Program rows_by_group(int rows) {
  ir::Program program;
  ir::Builder b(program.add("main"));
  Value* x = b.parameter(ir::array_of(ir::Scalar::F64, 1), {b.integer(rows)});
  Value* acc = b.new_acc(b.fill(b.real(0), {b.integer(500)}));
  const auto site = std::make_shared<ir::Site>(ir::Site{ir::Site::Kind::Reject, {}, {"row ", ""}});
  const Values logs = b.map(
      b.integer(rows),
      [&](Value* i) {
        b.check(b.lt(b.real(0), b.index(x, {i})), site, {i});
        Value* log = b.apply(Op::Log, {b.index(x, {i})});
        b.add_to(acc, {b.apply(Op::Rem, {b.mul(i, b.integer(7)), b.integer(500)})}, log);
        return Values{log};
      },
      ir::Mapping::Lanes);
  b.finish({b.freeze(acc), logs[0]});
  return program;
}

TEST(CpuThreads, OnlyLongMapsAreChunked) {
  const auto is_chunked = [](int rows) {
    std::string code;
    const Compiled compiled(rows_by_group(rows), passes::Results::Packed,
                            {.dump = [&](auto, std::string_view text) { code = text; }});
    return code.find("@host.run_chunks") != std::string::npos;
  };
  EXPECT_FALSE(is_chunked(2000));
  EXPECT_TRUE(is_chunked(200'000));
}

TEST(CpuThreads, GiveTheSameSumsAndTheFirstFailure) {
  constexpr int kRows = 500'003;
  const ir::Program program = rows_by_group(kRows);
  std::vector<double> input(kRows);
  std::iota(input.begin(), input.end(), 0.1);
  const std::vector<double> alone = Compiled(program).run(input);
  ASSERT_TRUE(are_close(alone, interpreted(program, input)));
  Compiled shared(program, passes::Results::Packed, {}, targets::cpu::this_processor(), 4);
  std::vector<double> faulty = input;
  faulty[200'001] = faulty[499'000] = -1;
  for (int run = 0; run < 5; ++run) {
    shared.run(faulty);
    ASSERT_TRUE(shared.runtime().failure);
    EXPECT_EQ(shared.runtime().failure->message, "row 200001");
    EXPECT_TRUE(shared.run(input) == alone);
    EXPECT_FALSE(shared.runtime().failure);
  }
}

TEST_F(Cpu, IntegerDivisionNeverTraps) {
  Value* x = b.apply(Op::ToInt, {b.parameter(ir::kReal)});
  Value* y = b.apply(Op::ToInt, {b.parameter(ir::kReal)});
  b.finish({b.div(x, y), b.apply(Op::Rem, {x, y})});
  Compiled compiled(program);
  EXPECT_EQ(compiled.run({-7, 2}), (std::vector<double>{-3, -1}));
  EXPECT_EQ(compiled.run({7, 0}), (std::vector<double>{0, 0}));
  EXPECT_EQ(compiled.run({-1e30, -1}), (std::vector<double>{INT32_MIN, 0}));
}

TEST_F(Cpu, AFailingLaneShowsItsOwnValues) {
  Value* x = vector(21);
  b.map(
      b.integer(21),
      [&](Value* i) {
        Value* element = b.index(x, {i});
        b.check(b.lt(b.real(0), element), site(ir::Site::Kind::Reject, {"x[", "] is ", ""}), {i, element});
        return Values{};
      },
      ir::Mapping::Lanes);
  b.finish({});
  Compiled compiled(program);
  std::vector<double> input(21, 1);
  input[18] = -2.5;
  compiled.run(input);
  ASSERT_TRUE(compiled.runtime().failure);
  EXPECT_EQ(compiled.runtime().failure->message, "x[18] is -2.5");
  compiled.run(std::vector<double>(21, 1));
  EXPECT_FALSE(compiled.runtime().failure);
}

// Groups that are few, that come in runs or in turn, and that do none of this are each summed in their own
// way.
TEST_F(Cpu, SumsTiledRowsByGroup) {
  constexpr int kRows = 1003;
  ir::Tensor table{ir::Scalar::I32, {kRows, 3}};
  ir::Tensor runs{ir::Scalar::I32, {kRows}};
  ir::Tensor turns = runs;
  for (int row = 0; row < kRows; ++row) {
    table.ints.insert(table.ints.end(), {row % 7, row * row % 50, row / 30});
    runs.ints.push_back(row / 45);
    turns.ints.push_back(row % 49);
  }
  Value* rows = b.data(std::make_shared<ir::Tensor>(table));
  Value* x = vector(kRows);
  Value* acc = b.new_acc(b.fill(b.real(0), {b.integer(50)}));
  b.map(
      b.integer(kRows),
      [&](Value* i) {
        Value* weight = b.index(x, {i});
        for (const ir::Tensor& groups : {runs, turns}) {
          Value* group = b.index(b.data(std::make_shared<ir::Tensor>(groups)), {i});
          b.add_to(acc, {group}, b.mul(weight, b.index(x, {group})));
        }
        b.add_to(acc, {b.apply(Op::Rem, {b.index(rows, {i, b.integer(1)}), b.integer(4)})}, weight);
        b.for_each({b.integer(3)},
                   [&](const Values& at) { b.add_to(acc, {b.index(rows, {i, at[0]})}, weight); });
        return Values{};
      },
      ir::Mapping::Lanes);
  b.finish({b.freeze(acc)});
  std::vector<double> input(kRows);
  std::iota(input.begin(), input.end(), 1);
  EXPECT_EQ(Compiled(passes::choose_layouts(program)).run(input), interpreted(program, input));
}

TEST_F(Cpu, AnIterationReadsBackItsOwnSums) {
  Value* x = vector(100);
  b.finish(b.map(
      b.integer(4),
      [&](Value* i) {
        Value* acc = b.new_acc(b.fill(b.apply(Op::ToReal, {i}), {b.integer(2)}));
        b.for_each(b.dims(x), [&](const Values& at) {
          b.add_to(acc, {b.apply(Op::Rem, {at[0], b.integer(2)})}, b.index(x, at));
        });
        Value* row = b.freeze(acc);
        return Values{row, b.index(row, {b.integer(1)})};
      },
      ir::Mapping::Lanes));
  std::vector<double> input(100, 0.5);
  EXPECT_EQ(Compiled(program).run(input), interpreted(program, input));
}

TEST_F(Cpu, PrintsDrawsAndExports) {
  Value* draw = b.uniform();
  b.print(site(ir::Site::Kind::Output, {"drew ", ""}), {draw});
  Value* length = b.apply(Op::ToInt, {b.mul(draw, b.real(12))});
  b.finish({b.tabulate({length}, [&](const Values& at) { return b.mul(at[0], at[0]); }), draw});
  Compiled compiled(program, passes::Results::Exported, {.runs_once = true});
  std::string printed;
  compiled.runtime().uniform = [] { return 0.25; };
  compiled.runtime().output = [&](std::string_view text) { printed += text; };
  compiled.run({});
  EXPECT_TRUE(printed.starts_with("drew 0.25"));
  ASSERT_EQ(compiled.runtime().exported.size(), 2);
  EXPECT_EQ(compiled.runtime().exported[0]->ints, (std::vector{0, 1, 4}));
  EXPECT_EQ(compiled.runtime().exported[1]->reals, std::vector{0.25});
}

// halves(x, depth) is x if depth is 0, and otherwise halves(x / 2, depth - 1).
TEST_F(Cpu, RecursesOnArraysUntilTheStackEnds) {
  const ir::Type vector_type = ir::array_of(ir::Scalar::F64, 1);
  ir::Function& halves = program.add("halves");
  ir::Builder f(halves);
  Value* x = f.parameter(vector_type);
  Value* depth = f.parameter(ir::kInt);
  f.finish(f.branch(
      f.eq(depth, f.integer(0)), [&] { return Values{x}; },
      [&] {
        Value* half =
            f.tabulate(f.dims(x), [&](const Values& at) { return f.mul(f.index(x, at), f.real(0.5)); });
        return f.call(halves, {half, f.sub(depth, f.integer(1))}, {vector_type});
      }));
  Value* asked = b.apply(Op::ToInt, {b.parameter(ir::kReal)});
  b.finish({b.index(b.call(halves, {vector(2), asked}, {vector_type})[0], {b.integer(1)})});
  Compiled compiled(program);
  EXPECT_EQ(compiled.run({3, 8, 24}), std::vector<double>{3});
  EXPECT_THROW(compiled.run({-1, 8, 24}), InputError);
}

TEST_F(Cpu, TheCodeDoesNotDependOnRealData) {
  auto code_for = [](double number) {
    ir::Program scaled;
    ir::Builder s(scaled.add("main"));
    Value* data = s.data(std::make_shared<ir::Tensor>(ir::Tensor{ir::Scalar::F64, {}, {number}}));
    s.finish({s.mul(s.parameter(ir::kReal), data)});
    std::string code;
    Compiled compiled(scaled, passes::Results::Packed,
                      {.dump = [&](auto, std::string_view text) { code = text; }});
    EXPECT_EQ(compiled.run({2}), std::vector{2 * number});
    return code;
  };
  EXPECT_EQ(code_for(3), code_for(5));
}

TEST_F(Cpu, SoftplusKeepsItsPrecision) {
  std::vector<double> xs{kInfinity, 800};
  for (int k = 0; k < 5000; ++k) xs.push_back(k * 1e-6 * k);
  Value* x = vector(static_cast<int>(xs.size()));
  b.finish(b.map(
      b.dim(x, 0),
      [&](Value* i) {
        return Values{b.apply(Op::Log1p, {b.apply(Op::Exp, {b.neg(b.apply(Op::Abs, {b.index(x, {i})}))})})};
      },
      ir::Mapping::Lanes));
  std::vector<double> found = Compiled(program).run(xs);
  for (size_t k = 0; k < xs.size(); ++k) ASSERT_DOUBLE_EQ(found[k], log1pl(expl(-xs[k]))) << "at " << xs[k];
}

#ifdef _WIN32
// MinGW's long forms of these lose more digits than Windows's plain ones.
long double exact_sin(long double x) { return std::sin(static_cast<double>(x)); }
long double exact_cos(long double x) { return std::cos(static_cast<double>(x)); }
long double exact_lgamma(long double x) { return log_gamma(static_cast<double>(x)); }
#else
constexpr auto exact_sin = sinl, exact_cos = cosl, exact_lgamma = lgammal;
#endif

struct MathCase {
  Op op;
  long double (*exact)(long double);
  double most_ulps;
};

class VectorMath : public Cpu, public ::testing::WithParamInterface<MathCase> {};

TEST_P(VectorMath, IsWithinAFewUlps) {
  std::vector<double> xs{0,      -0.0,   1,     -1,  2,    kInfinity, -kInfinity, std::nan(""),
                         5e-324, 1e-310, 709.7, 710, -745, -746,      1e308};
  std::mt19937_64 random(1);
  for (int k = 0; k < 20000; ++k) {
    double u = std::uniform_real_distribution(-1.0, 1.0)(random);
    xs.push_back(std::array{u, 28 * u, 800 * u, std::exp(700 * u), -std::exp(40 * u)}[k % 5]);
  }
  auto [op, exact, most_ulps] = GetParam();
  Value* x = vector(static_cast<int>(xs.size()));
  b.finish(b.map(
      b.dim(x, 0),
      [&, op = op](Value* i) {
        Value* element = b.index(x, {i});
        return Values{b.apply(op, op == Op::Pow ? Values{element, b.real(-7.3)} : Values{element})};
      },
      ir::Mapping::Lanes));
  std::vector<double> found = Compiled(program).run(xs);
  for (size_t k = 0; k < xs.size(); ++k) {
    auto expected = static_cast<double>(exact(xs[k]));
    if (std::isnan(expected)) {
      ASSERT_TRUE(std::isnan(found[k])) << "at " << xs[k];
    } else if (found[k] != expected) {
      double ulp = std::nextafter(std::abs(expected), kInfinity) - std::abs(expected);
      ASSERT_LE(std::abs(found[k] - expected) / ulp, most_ulps) << "at " << xs[k];
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, VectorMath,
                         ::testing::Values(MathCase{Op::Exp, expl, 1}, MathCase{Op::Expm1, expm1l, 2},
                                           MathCase{Op::Log, logl, 1}, MathCase{Op::Log1p, log1pl, 2},
                                           MathCase{Op::Tanh, tanhl, 3}, MathCase{Op::Sin, exact_sin, 2},
                                           MathCase{Op::Cos, exact_cos, 2},
                                           MathCase{Op::Lgamma, exact_lgamma, 8}, MathCase{Op::Erf, erfl, 3},
                                           MathCase{Op::Erfc, erfcl, 5}, MathCase{Op::Atan, atanl, 2},
                                           MathCase{Op::Asinh, asinhl, 2},
                                           MathCase{Op::Pow, [](long double x) { return powl(x, -7.3); }, 2}),
                         [](const auto& info) { return ir::name_of(info.param.op); });

}  // namespace
}  // namespace stanpede::testing
