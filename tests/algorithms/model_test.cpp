// What the algorithms ask of a model besides its density.
#include <cmath>

#include "algorithms/models.hpp"

namespace stanpede {
namespace {

using model::Variable;
using testing::ElementsAre;
using testing::HasSubstr;
using Values = std::vector<double>;

Values row_of(const model::Model& model, const Values& point, const model::Keep& keep = {}) {
  Values row(model.columns(keep).size());
  model.open_outputs(keep)->write(point, 7, 1, 3, row);
  return row;
}

model::Keep named(const std::string& name) {
  return [name](const Variable& variable) { return variable.name == name; };
}

TEST(Model, HasEachFormOfTheDensity) {
  const model::Model model = model_of("parameters { real<lower=0> x; } model { x ~ exponential(2); }");
  const auto at_one = [&](model::DensityForm form) {
    const auto batch = model.density(form).open(1);
    batch->point(0)[0] = 1;
    batch->evaluate(1);
    return batch->log_density(0) + 2 * std::exp(1);
  };
  EXPECT_NEAR(at_one({}), 1, 1e-12);
  EXPECT_NEAR(at_one({.jacobian = false}), 0, 1e-12);
  EXPECT_NEAR(at_one({.drop_constants = false}), 1 + std::log(2), 1e-12);
}

constexpr const char* kShapes = R"(
parameters {
  array[2] simplex[3] s; cov_matrix[2] C; array[2] tuple(real<lower=0>, vector[2]) t; complex z;
  array[2] matrix<lower=t[1].1>[1, 2] m; vector[0] none;
}
transformed parameters { real twice = 2 * C[1, 1]; }
generated quantities { array[3] int k = {1, 2, 3}; })";

TEST(Model, DescribesItsVariablesAndCoordinates) {
  const model::Model model = model_of(kShapes);
  const Variable& t = model.variables()[2];
  EXPECT_THAT((std::vector{t.first_column, t.columns}), ElementsAre(10, 6));
  EXPECT_THAT(t.members[1].dims, ElementsAre(2));
  EXPECT_EQ(t.members[1].first_column, 1);
  const Variable& k = model.variables().back();
  EXPECT_EQ(k.element, Variable::Element::Int);
  EXPECT_EQ(k.block, Variable::Block::GeneratedQuantities);
  EXPECT_EQ(model.columns()[k.first_column], "k.1");
  EXPECT_THAT(model.coordinate_names(),
              ElementsAre("s.1.1", "s.2.1", "s.1.2", "s.2.2", "C.1", "C.2", "C.3", "t.1:1", "t.1:2.1",
                          "t.1:2.2", "t.2:1", "t.2:2.1", "t.2:2.2", "z.real", "z.imag", "m.1.1.1", "m.2.1.1",
                          "m.1.1.2", "m.2.1.2"));
  EXPECT_EQ(model.parameter_at(1), "s[1]");
  EXPECT_EQ(model.parameter_at(16), "m[1,1,2]");
}

TEST(Model, UnconstrainsWhatItConstrains) {
  const model::Model model = model_of(kShapes);
  Values point(model.dimension());
  for (size_t k = 0; k < point.size(); ++k) point[k] = std::sin(static_cast<double>(k));
  Values columns = parameters_at(model, point);
  EXPECT_THAT(model.unconstrain(columns), near(point, 1e-12));
  for (double& value : columns) value = std::round(value * 1e6) / 1e6;
  columns[0] += 1e-6;
  EXPECT_THAT(model.unconstrain(columns), near(point, 1e-4));
  columns[0] += 0.01;
  EXPECT_THAT([&] { model.unconstrain(columns); }, fails_with("simplex"));
  EXPECT_THAT([&] { model.unconstrain(Values(2)); }, fails_with("22 parameter values, but 2"));
}

TEST(Model, UnconstrainsAFile) {
  const model::Model model = model_of("parameters { real<lower=1> a; matrix[2, 2] b; }");
  EXPECT_THAT(model.unconstrain(io::DataFile::from_text(R"({"a": 2, "b": [[1, 2], [3, 4]]})")),
              ElementsAre(0, 1, 3, 2, 4));
  EXPECT_THROW(model.unconstrain(io::DataFile::from_text(R"({"a": 2})")), InputError);
}

TEST(Model, GivesAKeptVariableTheValuesOfAFullRow) {
  const model::Model model = model_of(R"(
parameters { real x; }
transformed parameters { real y = x + 1; real z = y; y *= 2; }
generated quantities {
  real a = normal_rng(y, 1); vector[3] b; vector[3] c; vector[3] d; int steps = 0; real e; real f;
  for (n in 1:3) { real shift = n + z; b[n] = gamma_rng(2, 1); c[n] = normal_rng(shift, 1); d[n] = shift; }
  while (1) { steps += 1; if (uniform_rng(0, 1) < 0.1) break; }
  (e, f) = (a + c[2], std_normal_rng());
  a = -a;
})");
  const Values full = row_of(model, {0.5});
  for (const Variable& variable : model.variables()) {
    const auto first = full.begin() + variable.first_column;
    EXPECT_EQ(row_of(model, {0.5}, named(variable.name)), Values(first, first + variable.columns))
        << variable.name;
  }
  EXPECT_NE(-full[3] - 3, full.back());  // two statements do not share a stream
}

TEST(Model, DoesNotComputeWhatIsNotKept) {
  std::string printed;
  const model::Model model = model_of(R"(
functions { real loud_rng(real x) { print("drawn"); return normal_rng(x, 1); } }
parameters { real x; }
generated quantities { vector[2] a; vector[2] b; for (n in 1:2) { a[n] = loud_rng(x); b[n] = x; } real c = std_normal_rng(); })",
                                      "cpu", [&](std::string_view text) { printed += text; });
  row_of(model, {0}, [](const Variable& variable) { return variable.name != "a"; });
  EXPECT_EQ(printed, "");
  row_of(model, {0});
  EXPECT_EQ(printed, "drawn\ndrawn\n");
}

TEST(Model, KeepsTheBlocksBeforeARejection) {
  const model::Model model = model_of(R"(
parameters { real x; }
transformed parameters { real<upper=5> y = x; }
generated quantities { real z = normal_rng(0, x); })");
  Values row(3);
  const auto outputs = model.open_outputs();
  EXPECT_THAT(outputs->write(Values{-1}, 0, 1, 0, row), HasSubstr("normal_rng"));
  EXPECT_THAT(row, ElementsAre(-1, -1, testing::IsNan()));
  outputs->write(Values{6}, 0, 1, 0, row);
  EXPECT_THAT(row, ElementsAre(6, testing::IsNan(), testing::IsNan()));
}

}  // namespace
}  // namespace stanpede
