#include <algorithm>
#include <map>
#include <regex>

#include "ir/verifier.hpp"
#include "runtime/routines/routines.hpp"
#include "targets/gpu/opencl/opencl_driver.hpp"
#include "targets/gpu_harness.hpp"

namespace stanpede::testing {
namespace {

using ir::Mapping;
using ir::Op;
using ir::Scalar;
using ir::Value;
using ir::Values;

// Whatever is safe for a group is safe for a grid, so small programs can try both, and the host around them.
void promote_to_grids(const ir::Block& block, bool nested_too) {
  for (ir::Stmt* stmt : block.stmts) {
    if (stmt->mapping == Mapping::Group) stmt->mapping = Mapping::Grid;
    if (stmt->mapping != Mapping::Serial || !nested_too) continue;
    for (const ir::Block* inner : stmt->blocks) promote_to_grids(*inner, true);
  }
}

int number_from(const char* variable, int otherwise) {
  return std::getenv(variable) != nullptr ? std::atoi(std::getenv(variable)) : otherwise;
}

TEST(RandomGpu, AgreesWithTheInterpreter) {
  const auto devices = gpus_under_test();
  const int first = number_from("STANPEDE_TEST_SEED", 0);
  for (int seed = first; seed < first + number_from("STANPEDE_TEST_PROGRAMS", 16); ++seed) {
    const ir::Program program = RandomIr::make(seed);
    const ir::Program scheduled = targets::gpu::schedule_for_gpu(program, {});
    ir::verify(scheduled, "schedule_for_gpu");
    if (seed % 3 > 0) promote_to_grids(*scheduled.entry().body, seed % 3 == 2);
    const std::vector other(RandomIr::kInputs, 0.4);
    const auto outputs = OnGpu(*devices[seed % 4 == 3 ? devices.size() - 1 : 0], scheduled)
                             .run({other, RandomIr::input(), other});
    ASSERT_TRUE(are_close(outputs[0], interpreted(program, other))) << "seed " << seed;
    ASSERT_TRUE(are_close(outputs[1], interpreted(program, RandomIr::input()))) << "seed " << seed;
    ASSERT_EQ(outputs[0], outputs[2]) << "seed " << seed;
  }
}

class Gpu : public ::testing::Test {
 protected:
  Value* vector(int length) {
    inputs += length;
    return b.parameter(ir::array_of(Scalar::F64, 1), {b.integer(length)});
  }
  Value* zeros(int length) { return b.new_acc(b.fill(b.real(0), {b.integer(length)})); }
  Value* at(Value* array, int k) { return b.index(array, {b.integer(k)}); }

  Value* reals(std::vector<int> dims) {
    ir::Tensor tensor{Scalar::F64, dims};
    tensor.reals.resize(dims[0] * (dims.size() > 1 ? dims[1] : 1));
    std::ranges::generate(tensor.reals, [&] { return std::uniform_real_distribution(-1.0, 1.0)(random); });
    return b.data(std::make_shared<ir::Tensor>(tensor));
  }

  // Small numbers are far likelier than large ones.
  Value* skewed(int count, int limit) {
    ir::Tensor tensor{Scalar::I32, {count}};
    while (tensor.ints.size() < count) tensor.ints.push_back(limit * std::pow(random() % 9999 / 1e4, 8));
    return b.data(std::make_shared<ir::Tensor>(tensor));
  }

  void each(Value* count, const std::function<void(Value*)>& visit) {
    b.for_each({count}, [&](const Values& i) { visit(i[0]); });
  }
  void each(int count, const std::function<void(Value*)>& visit) { each(b.integer(count), visit); }

  // The value and gradient of a regression, as differentiation leaves them.
  void regression(int rows, int columns) {
    Value* beta = vector(columns);
    Value* x = reals({rows, columns});
    Value* total = b.new_acc(b.real(0));
    Value* gradient = zeros(columns);
    each(rows, [&](Value* i) {
      Value* eta = b.sum(Scalar::F64, {b.integer(columns)},
                         [&](const Values& k) { return b.mul(b.index(x, {i, k[0]}), b.index(beta, k)); });
      b.add_to(total, {}, b.apply(Op::Sin, {eta}));
      Value* slope = b.apply(Op::Cos, {eta});
      each(columns, [&](Value* k) { b.add_to(gradient, {k}, b.mul(slope, b.index(x, {i, k}))); });
    });
    b.finish({b.freeze(total), b.freeze(gradient)});
  }

  std::vector<double> point(double phase) const {
    std::vector<double> reals;
    while (reals.size() < inputs) reals.push_back(std::sin(phase + 1.3 * reals.size()));
    return reals;
  }

  // A chain's results are right, and the same bits in any slot of any batch.
  void expect_agreement() {
    on_each_gpu([&](OnGpu& gpu) {
      const auto outputs = gpu.run({point(1), point(2), point(1), point(3), point(2)});
      EXPECT_TRUE(are_close(outputs[0], interpreted(program, point(1))));
      EXPECT_TRUE(are_close(outputs[1], interpreted(program, point(2))));
      EXPECT_EQ(outputs[2], outputs[0]);
      EXPECT_EQ(outputs[4], outputs[1]);
      EXPECT_EQ(gpu.run({point(2)})[0], outputs[1]);
    });
  }

  void on_each_gpu(const std::function<void(OnGpu&)>& test) {
    for (const auto& device : gpus_under_test()) {
      SCOPED_TRACE(device->info().id);
      OnGpu gpu(*device, targets::gpu::schedule_for_gpu(program, {}));
      test(gpu);
    }
  }

  static ir::SitePtr site(ir::Site::Kind kind) {
    return std::make_shared<ir::Site>(ir::Site{kind, {}, {"text"}});
  }

  ir::Program program;
  ir::Builder b{program.add("main")};
  std::mt19937 random;
  int inputs = 0;
};

TEST_F(Gpu, ARegressionIsOnePassWithNoArrayOfRows) {
  regression(20000, 20);
  const auto translation = translated(program);
  EXPECT_FALSE(translation.host);
  EXPECT_EQ(translation.regions[0].kernels.size(), 3);
  EXPECT_EQ(translation.regions[0].kernels[1].chains_per_group, 4);
  EXPECT_LT(translation.regions[0].work_bytes, 8 * 10000);
  EXPECT_EQ(translation.data.bytes(), 8 * 20000 * 20);
  expect_agreement();
}

TEST_F(Gpu, ASmallModelIsOneKernel) {
  regression(100, 3);
  EXPECT_EQ(translated(program).regions[0].kernels.size(), 1);
  expect_agreement();
}

TEST_F(Gpu, TheScheduleFollowsTheDevicesFigures) {
  regression(400, 3);
  const auto has_grid = [&](const targets::gpu::Machine& machine) {
    const ir::Program scheduled = targets::gpu::schedule_for_gpu(program, machine);
    return std::ranges::count(scheduled.entry().body->stmts, Mapping::Grid, &ir::Stmt::mapping) > 0;
  };
  EXPECT_FALSE(has_grid({}));
  // A narrow group would take many rounds over the rows, unless the grid is no wider.
  EXPECT_TRUE(has_grid({.width = 32}));
  EXPECT_FALSE(has_grid({.units = 2, .width = 32}));
}

TEST_F(Gpu, TheLastPassesAreDumped) {
  Value* x = vector(2);
  b.print(site(ir::Site::Kind::Output), {});
  Value* scaled = b.tabulate(
      {b.integer(300), b.integer(300)},
      [&, data = reals({300, 300})](const Values& i) { return b.mul(b.index(data, i), at(x, 0)); });
  b.finish({b.routine(*runtime::find_routine("gram"), {scaled})[0]});
  std::map<std::string, std::string> dumps;
  targets::gpu::translate(
      buffer_form(targets::gpu::schedule_for_gpu(program, {})), {.has_algebra = true}, targets::gpu::kLaunch,
      [&](std::string_view title, std::string_view text) { dumps[std::string(title)] = text; });
  const auto shows = [&](const char* title, const char* text) {
    return dumps[title].find(text) != std::string::npos;
  };
  EXPECT_TRUE(shows("gpu-regions", "routine launch") && shows("gpu-regions", "function region0"));
  EXPECT_TRUE(shows("gpu-transfers", "routine gram"));
  EXPECT_TRUE(shows("gpu-algebra", "routine library_gram"));
  EXPECT_TRUE(shows("gpu-phases", "(algebra)"));
}

TEST_F(Gpu, AWideRegressionKeepsOneTermForEachRow) {
  regression(3000, 300);
  const auto translation = translated(program);
  EXPECT_FALSE(translation.host);
  EXPECT_LT(translation.regions[0].work_bytes, 8 * 20 * 3000);
  expect_agreement();
}

TEST_F(Gpu, SumsASkewedScatterInChunks) {
  Value* skill = vector(500);
  Value* winner = skewed(20000, 500);
  Value* loser = skewed(20000, 500);
  Value* gradient = zeros(500);
  each(20000, [&](Value* i) {
    Value* won = b.index(winner, {i});
    Value* lost = b.index(loser, {i});
    Value* term = b.apply(Op::Tanh, {b.sub(b.index(skill, {won}), b.index(skill, {lost}))});
    b.add_to(gradient, {won}, term);
    b.add_to(gradient, {lost}, b.neg(term));
  });
  b.finish({b.freeze(gradient)});
  const auto translation = translated(program);
  EXPECT_FALSE(translation.host);
  EXPECT_LE(translation.regions[0].kernels.size(), 6);
  expect_agreement();
}

TEST_F(Gpu, AFactorModelKeepsOneScalarForEachRow) {
  constexpr int kRows = 6000;
  constexpr int kRank = 8;
  const auto factors = [&](int count) {
    inputs += count * kRank;
    return b.parameter(ir::array_of(Scalar::F64, 2), {b.integer(count), b.integer(kRank)});
  };
  const Values sides = {factors(90), factors(40)};
  const Values picks = {skewed(kRows, 90), skewed(kRows, 40)};
  const Values gradients = {b.new_acc(b.fill(b.real(0), b.dims(sides[0]))),
                            b.new_acc(b.fill(b.real(0), b.dims(sides[1])))};
  each(kRows, [&](Value* i) {
    const auto place = [&](int side, Value* k) { return Values{b.index(picks[side], {i}), k}; };
    const auto element = [&](int side, Value* k) { return b.index(sides[side], place(side, k)); };
    Value* slope = b.apply(Op::Cos, {b.sum(Scalar::F64, {b.integer(kRank)}, [&](const Values& k) {
                             return b.mul(element(0, k[0]), element(1, k[0]));
                           })});
    each(kRank, [&](Value* k) {
      for (const int side : {0, 1})
        b.add_to(gradients[side], place(side, k), b.mul(slope, element(1 - side, k)));
    });
  });
  b.finish({b.freeze(gradients[0]), b.freeze(gradients[1])});
  const auto translation = translated(program);
  EXPECT_LT(translation.regions[0].work_bytes, 8 * 4 * kRows);
  EXPECT_LT(translation.data.bytes(), 4 * 8 * kRows);
  expect_agreement();
}

// Each component adds to its own row, to one element of it by name, and to a sum that all share.
TEST_F(Gpu, AMixturesThreadsKeepTheSumsOfOneComponent) {
  constexpr int kRows = 2500;
  constexpr int kComponents = 7;
  constexpr int kColumns = 30;
  Value* x = vector(kComponents);
  Value* data = reals({kRows, kColumns});
  const auto sums = [&](int columns) {
    return b.new_acc(b.fill(b.real(0), {b.integer(kComponents), b.integer(columns)}));
  };
  const Values gradients = {sums(kColumns), sums(3), b.new_acc(b.real(0))};
  each(kRows, [&](Value* i) {
    Value* terms = b.tabulate({b.integer(kComponents)}, [&](const Values& k) {
      return b.apply(Op::Exp, {b.mul(b.index(x, k), b.index(data, {i, k[0]}))});
    });
    Value* total = b.sum(Scalar::F64, b.dims(terms), [&](const Values& k) { return b.index(terms, k); });
    each(kComponents, [&](Value* k) {
      Value* weight = b.div(b.index(terms, {k}), total);
      each(kColumns, [&](Value* j) { b.add_to(gradients[0], {k, j}, b.mul(weight, b.index(data, {i, j}))); });
      b.add_to(gradients[1], {k, b.integer(1)}, weight);
      b.add_to(gradients[2], {}, b.mul(weight, weight));
    });
  });
  b.finish({b.freeze(gradients[0]), b.freeze(gradients[1]), b.freeze(gradients[2])});
  EXPECT_LT(translated(program).regions[0].work_bytes, 8 * 50 * kRows);
  expect_agreement();
}

TEST_F(Gpu, ScattersFromRaggedLoopsAndBranches) {
  Value* x = vector(300);
  Value* counts = skewed(3000, 9);
  Value* picks = skewed(3010, 300);
  Value* gradient = zeros(300);
  each(3000, [&](Value* i) {
    each(b.index(counts, {i}), [&](Value* j) {
      Value* pick = b.index(picks, {b.add(i, j)});
      const auto add = [&] {
        b.add_to(gradient, {pick}, b.apply(Op::Exp, {b.index(x, {pick})}));
        return Values{};
      };
      b.branch(b.lt(b.real(0), b.index(x, {pick})), add, [] { return Values{}; });
    });
  });
  b.finish({b.freeze(gradient)});
  EXPECT_FALSE(translated(program).host);
  expect_agreement();
}

TEST_F(Gpu, NeighboursDoNotOwnTheirElements) {
  Value* x = vector(3000);
  Value* gradient = zeros(3000);
  each(2999, [&](Value* i) {
    Value* next = b.add(i, b.integer(1));
    Value* step = b.apply(Op::Sin, {b.sub(b.index(x, {next}), b.index(x, {i}))});
    b.add_to(gradient, {next}, step);
    b.add_to(gradient, {i}, b.neg(step));
  });
  b.finish({b.freeze(gradient)});
  expect_agreement();
}

TEST_F(Gpu, LongRowsGetAGroupEach) {
  Value* x = vector(700);
  Value* matrix = reals({150, 700});
  Value* norm = b.new_acc(b.real(0));
  const Values product = b.map(b.integer(150), [&](Value* i) {
    Value* sum = b.sum(Scalar::F64, {b.integer(700)},
                       [&](const Values& j) { return b.mul(b.index(matrix, {i, j[0]}), b.index(x, j)); });
    b.add_to(norm, {}, b.mul(sum, sum));
    return Values{sum};
  });
  b.finish({product[0], b.freeze(norm)});
  const auto kernels = translated(program).regions[0].kernels;
  EXPECT_TRUE(std::ranges::any_of(kernels, [](const auto& kernel) { return kernel.groups == 150; }));
  expect_agreement();
}

TEST_F(Gpu, ASequenceOfMapsStaysInOneKernel) {
  Value* x = vector(5);
  Value* weights = reals({10, 200});
  Value* gradient = zeros(5);
  const Values level = b.loop(b.integer(10), {b.real(0)}, [&](Value* t, const Values& last) {
    return Values{b.sum(Scalar::F64, {b.integer(200)}, [&](const Values& i) {
      Value* term = b.apply(Op::Tanh, {b.add(b.mul(last[0], b.real(0.01)), b.index(weights, {t, i[0]}))});
      each(5, [&](Value* k) { b.add_to(gradient, {k}, b.mul(term, b.index(x, {k}))); });
      return term;
    })};
  });
  b.finish({level[0], b.freeze(gradient)});
  EXPECT_EQ(translated(program).regions[0].kernels.size(), 1);
  expect_agreement();
}

TEST_F(Gpu, RecurrencesPrefetchTheirTapesAndReachEveryUnit) {
  Value* rates = vector(1500);
  Value* rewards = reals({1500, 150});
  b.finish(b.map(b.integer(1500), [&](Value* subject) {
    Value* tape = b.emit(Op::NewTape, {}, {{Scalar::F64, ir::Kind::Tape}})->result();
    const Values last = b.loop(b.integer(150), {b.real(0)}, [&](Value* t, const Values& level) {
      b.emit(Op::Push, {tape, level[0]});
      return Values{b.apply(
          Op::Sin, {b.add(b.mul(level[0], b.index(rates, {subject})), b.index(rewards, {subject, t}))})};
    });
    return b.loop(b.integer(150), last, [&](Value*, const Values& sum) {
      return Values{b.add(b.mul(sum[0], b.real(0.9)), b.emit(Op::Pop, {tape}, {ir::kReal})->result())};
    });
  }));
  const auto translation = translated(program);
  EXPECT_NE(translation.source.find("PREFETCH(&"), translation.source.rfind("PREFETCH(&"));
  EXPECT_TRUE(std::ranges::any_of(translation.regions[0].kernels,
                                  [](const auto& kernel) { return kernel.groups > 66; }));
  expect_agreement();
}

TEST_F(Gpu, AKernelWithMuchMathCallsOneCopyOfEachFunction) {
  Value* x = vector(40);
  b.finish({b.tabulate(b.dims(x), [&](const Values& i) {
    Value* y = b.index(x, i);
    for (int k = 0; k < 100; ++k) {
      Value* wave = b.apply(Op::Pow, {b.real(1.5), b.apply(Op::Sin, {y})});
      y = b.add(y, b.div(wave, b.add(b.real(9 + k), b.apply(Op::Exp, {y}))));
    }
    return y;
  })});
  const std::string source = translated(program).source;
  for (const char* call : {" exp(", " sin(", " pow("}) {
    EXPECT_NE(source.find(call), std::string::npos) << call;
    EXPECT_EQ(source.find(call), source.rfind(call)) << call;
  }
  expect_agreement();
}

TEST_F(Gpu, TanhIsAccurateEverywhere) {
  std::vector<double> xs = {0, -0.0, 1e-310, 1e300, -INFINITY, NAN};
  for (double x = 1e-9; x < 30; x *= 1.007) xs.push_back(xs.size() % 2 == 0 ? x : -x);
  Value* x = vector(xs.size());
  b.finish({b.tabulate(b.dims(x), [&](const Values& i) { return b.apply(Op::Tanh, {b.index(x, i)}); })});
  on_each_gpu([&](OnGpu& gpu) {
    const std::vector<double> found = gpu.run({xs})[0];
    for (size_t k = 0; k < xs.size(); ++k) {
      const double expected = std::tanh(static_cast<long double>(xs[k]));
      if (std::isnan(expected)) {
        ASSERT_TRUE(std::isnan(found[k]));
      } else {
        ASSERT_NEAR(found[k], expected, 3 * 0x1p-53 * std::abs(expected)) << xs[k];
      }
    }
  });
}

TEST_F(Gpu, ARejectionIsNotReportedAsTheGuardThatItUpsets) {
  Value* x = vector(1);
  Value* data = reals({100});
  const ir::SitePtr guard = site(ir::Site::Kind::Guard);
  const ir::SitePtr reject = site(ir::Site::Kind::Reject);
  b.finish(b.map(b.integer(100), [&](Value* i) {
    return b.loop(b.integer(50), {b.index(data, {i})}, [&](Value*, const Values& level) {
      b.check(b.lt(level[0], b.real(2)), guard);
      Value* next = b.add(level[0], at(x, 0));
      b.check(b.lt(next, b.real(2)), reject);
      return Values{next};
    });
  }));
  on_each_gpu([&](OnGpu& gpu) {
    gpu.run({{1}, {-1}});
    EXPECT_EQ(gpu.failed_site(0), reject);
    EXPECT_EQ(gpu.failed_site(1), nullptr);
  });
}

TEST_F(Gpu, AFailedCheckStopsOnlyItsChainAndNamesTheFirstSite) {
  Value* x = vector(3);
  Value* data = reals({5000});
  const ir::SitePtr early = site(ir::Site::Kind::Reject);
  const ir::SitePtr guard = site(ir::Site::Kind::Guard);
  b.check(b.lt(b.real(0), at(x, 0)), early);
  Value* total = b.sum(Scalar::F64, {b.integer(5000)}, [&](const Values& i) {
    Value* pick = b.mul(i[0], b.apply(Op::ToInt, {at(x, 1)}));
    b.check(b.both(b.le(b.integer(0), pick), b.lt(pick, b.integer(5000))), guard);
    return b.apply(Op::Exp, {b.index(data, {pick})});
  });
  b.finish({total});
  on_each_gpu([&](OnGpu& gpu) {
    const std::vector<double> fine = {1, 1, 0};
    const auto outputs = gpu.run({{-1, 1e5, 0}, fine, {1, 1e5, 0}});
    EXPECT_EQ(gpu.failed_site(0), early);
    EXPECT_EQ(gpu.failed_site(1), nullptr);
    EXPECT_EQ(gpu.failed_site(2), guard);
    EXPECT_TRUE(are_close(outputs[1], interpreted(program, fine)));
    EXPECT_EQ(gpu.run({fine})[0], outputs[1]);
    EXPECT_EQ(gpu.failed_site(0), nullptr);
  });
}

// The point decides how often each chain goes round, which side it takes, and whether it fails on the way.
TEST_F(Gpu, ChainsTakeTheirOwnWaysThroughLoopsAroundKernels) {
  constexpr int kSize = 256;
  Value* x = vector(2);
  const ir::SitePtr too_long = site(ir::Site::Kind::Reject);
  Value* size = b.integer(kSize);
  const auto factor_with = [&](Value* diagonal) {
    Value* matrix = b.tabulate(
        {size, size}, [&](const Values& i) { return b.select(b.eq(i[0], i[1]), diagonal, b.real(0.5)); });
    return b.routine(*runtime::find_routine("cholesky"), {matrix})[0];
  };
  const auto total_of = [&](Value* matrix) {
    return b.sum(Scalar::F64, b.dims(matrix), [&](const Values& i) { return b.index(matrix, i); });
  };
  const auto step = [&](const Values& carries) {
    b.check(b.lt(carries[0], b.real(3)), too_long);
    Value* factor = factor_with(b.add(carries[0], b.real(2)));
    const auto solve = [&](Value*, const Values& column) {
      return b.routine(*runtime::find_routine("solve_lower"), {factor, column[0]});
    };
    Value* solved = b.branch(
        b.lt(at(x, 1), carries[0]), [&] { return b.loop(b.integer(2), {carries[1]}, solve); },
        [&] { return Values{carries[1]}; })[0];
    Value* next = b.add(carries[0], b.real(0.5));
    return Values{b.lt(next, b.mul(b.real(2), at(x, 0))), next, solved, b.add(carries[2], total_of(factor))};
  };
  Value* start = b.fill(at(x, 1), {size, b.integer(1)});
  b.finish(b.repeat(b.lt(b.real(0), at(x, 0)), {b.real(0), start, b.real(0)}, step));

  const auto translation = translated(program, {.has_algebra = true});
  EXPECT_FALSE(translation.host);
  EXPECT_GT(translation.regions.at(0).block_count(), 4);
  const std::vector<std::vector<double>> points = {{0.6, 0.2}, {-1, 0.3}, {9, 9}, {0.2, -1}, {0.6, 0.2}};
  on_each_gpu([&](OnGpu& gpu) {
    const auto outputs = gpu.run(points);
    for (const int slot : {0, 1, 3}) {
      EXPECT_EQ(gpu.failed_site(slot), nullptr);
      EXPECT_TRUE(are_close(outputs[slot], interpreted(program, points[slot]))) << slot;
    }
    EXPECT_EQ(gpu.failed_site(2), too_long);
    EXPECT_EQ(outputs[4], outputs[0]);
    EXPECT_EQ(gpu.run({points[3]})[0], outputs[3]);
  });
}

TEST_F(Gpu, TheHostPrintsAndTheRowsStayInKernels) {
  Value* x = vector(2);
  Value* data = reals({5000});
  const ir::SitePtr positive = site(ir::Site::Kind::Reject);
  b.print(site(ir::Site::Kind::Output), {});
  Value* total = b.sum(Scalar::F64, {b.integer(5000)}, [&](const Values& i) {
    Value* term = b.add(at(x, 0), b.index(data, i));
    b.check(b.lt(b.real(0), term), positive);
    return b.apply(Op::Log, {term});
  });
  b.print(site(ir::Site::Kind::Output), {});
  b.finish({b.mul(total, at(x, 1))});
  const auto translation = translated(program);
  EXPECT_TRUE(translation.host);
  EXPECT_EQ(translation.regions.size(), 1);

  on_each_gpu([&](OnGpu& gpu) {
    std::array<int, 2> prints{};
    for (int slot : {0, 1}) gpu.runtime(slot).output = [&prints, slot](std::string_view) { ++prints[slot]; };
    const auto outputs = gpu.run({{2, 3}, {0, 3}});
    EXPECT_TRUE(are_close(outputs[0], interpreted(program, std::vector{2.0, 3.0})));
    EXPECT_EQ(gpu.failed_site(1), positive);
    EXPECT_EQ(prints, (std::array{2, 1}));
  });
}

TEST_F(Gpu, DenseAlgebraStaysOnTheDevice) {
  constexpr int kSize = 40;
  Value* x = vector(kSize);
  const auto routine = [&](const char* name, const Values& operands) {
    return b.routine(*runtime::find_routine(name), operands)[0];
  };
  Value* gram = routine("gram", {reals({kSize, 30})});
  Value* covariance = b.tabulate(b.dims(gram), [&](const Values& at) {
    Value* ridge = b.select(b.eq(at[0], at[1]), b.add(b.index(x, {at[0]}), b.real(2)), b.real(0));
    return b.add(b.index(gram, at), ridge);
  });
  Value* factor = routine("cholesky", {covariance});
  const ir::SitePtr definite = site(ir::Site::Kind::Reject);
  each(kSize, [&](Value* i) { b.check(b.lt(b.real(0), b.index(factor, {i, i})), definite); });
  Value* solved = routine("solve_lower", {factor, reals({kSize, 7})});
  b.finish({factor, routine("product", {gram, solved}), routine("solve_lower_transposed", {factor, solved}),
            routine("solve_lower", {factor, reals({kSize, 1})}),
            routine("solve_lower_transposed", {factor, reals({kSize, 1})}),
            routine("cholesky_inverse", {factor}),
            routine("cholesky_adjoint", {factor, reals({kSize, kSize})})});
  EXPECT_FALSE(translated(program, {.has_algebra = true}).host);
  expect_agreement();
  on_each_gpu([&](OnGpu& gpu) {
    std::vector<double> indefinite = point(1);
    indefinite[20] = -1000;
    gpu.run({indefinite, point(1)});
    EXPECT_EQ(gpu.failed_site(0), definite);
    EXPECT_EQ(gpu.failed_site(1), nullptr);
  });
}

// CLBlast changes its method for large matrices of whole tiles.
TEST_F(Gpu, MultipliesLargeMatricesOfWholeTiles) {
  constexpr int kSize = 1536;
  Value* x = vector(kSize);
  Value* data = reals({kSize, kSize});
  Value* scaled = b.tabulate(b.dims(data),
                             [&](const Values& at) { return b.mul(b.index(data, at), b.index(x, {at[1]})); });
  Value* product = b.routine(*runtime::find_routine("product"), {scaled, scaled})[0];
  b.finish({b.tabulate({b.integer(kSize)}, [&](const Values& i) { return b.index(product, {i[0], i[0]}); })});
  OnGpu gpu(*gpus_under_test().back(), targets::gpu::schedule_for_gpu(program, {}));
  const auto outputs = gpu.run({point(1), point(2)});
  EXPECT_TRUE(are_close(outputs[0], interpreted(program, point(1))));
  EXPECT_TRUE(are_close(outputs[1], interpreted(program, point(2))));
}

TEST_F(Gpu, OpenClCompilesTheBarriersThatAGpuIsGiven) {
  regression(20000, 5);
  const std::string source = translated(program, {.dialect = targets::gpu::Dialect::OpenCl}).source;
  EXPECT_NE(source.find("barrier("), std::string::npos);
  EXPECT_NO_THROW(targets::opencl::open_best()->compile(source));
}

// NVIDIA's compilers have given wrong results for other forms: see thread_writer.
TEST(GpuSource, PrivateArraysComeFirstAndHaveUnsignedIndexes) {
  const std::regex declaration(R"( *(double|int) (v|private_sum)(\d+)\[\d+\].*)");
  int arrays = 0;
  for (int seed = 0; seed < 8; ++seed) {
    const std::string source = translated(RandomIr::make(seed)).source;
    std::istringstream lines(source);
    bool has_begun = false;
    for (std::string line; std::getline(lines, line);) {
      has_begun = !line.starts_with("KERNEL") && (has_begun || line.starts_with("  const int chain"));
      std::smatch parts;
      if (!std::regex_match(line, parts, declaration)) continue;
      ++arrays;
      EXPECT_FALSE(has_begun) << line;
      EXPECT_EQ(source.find(parts.str(2) + parts.str(3) + "[v"), std::string::npos) << line;
    }
  }
  EXPECT_GT(arrays, 8);
}

}  // namespace
}  // namespace stanpede::testing
