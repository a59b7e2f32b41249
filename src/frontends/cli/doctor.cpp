// Runs a real gradient on every device, and says how to mend what fails.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fitting/version.hpp"
#include "frontends/cli/commands.hpp"
#include "frontends/cli/device_report.hpp"
#include "io/data_file.hpp"
#include "model/model.hpp"
#include "platform/child_process.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"
#include "syntax/load.hpp"
#include "targets/algebra_libraries.hpp"

namespace stanpede::cli {
namespace {

constexpr int kRows = 20000;
constexpr int kChains = 4;
constexpr double kTolerance = 1e-10;
constexpr double kToleranceOfFloat32 = 1e-5;

// A logistic regression with an intercept for each of three groups, then a slope.
constexpr const char* kProgram = R"(
data { int N; }
transformed data {
  vector[N] x = sin(linspaced_vector(N, 1, N));
  array[N] int group, y;
  for (n in 1:N) {
    group[n] = 1 + n % 3;
    y[n] = n % 5 < 2;
  }
}
parameters { vector[3] intercept; real slope; }
model { y ~ bernoulli_logit(intercept[group] + slope * x); })";

// The log density, then the gradient, worked out with no help from the compiler.
std::array<double, 5> expected_at(std::span<const double> point) {
  std::array<double, 5> sums{};
  for (int n = 1; n <= kRows; ++n) {
    const double x = std::sin(n);
    const double y = n % 5 < 2 ? 1 : 0;
    const double logit = point[n % 3] + point[3] * x;
    const double residual = y - 1 / (1 + std::exp(-logit));
    sums[0] += y * logit - std::log1p(std::exp(logit));
    sums[1 + n % 3] += residual;
    sums[4] += residual * x;
  }
  return sums;
}

// The largest error in any chain, relative to the size of the log density.
double error_of_gradient(const targets::DeviceInfo& device) {
  std::vector<std::string> notes;
  const model::Model model(syntax::load_program(SourceFile{"doctor.stan", kProgram}, notes),
                           io::DataFile::from_text(fmt::format(R"({{"N": {}}})", kRows)),
                           {.device = device.id, .chains = kChains, .allows_float32 = !device.has_float64});
  const auto batch = model
                         .density({.variant = device.has_float64 ? compiler::Variant::Gradient
                                                                 : compiler::Variant::Float32Gradient})
                         .open(kChains);
  for (int chain = 0; chain < kChains; ++chain) {
    const std::span<double> point = batch->point(chain);
    for (size_t k = 0; k < point.size(); ++k) point[k] = std::cos(7 * chain + 2 * k);
  }
  batch->evaluate(kChains);
  double worst = 0;
  for (int chain = 0; chain < kChains; ++chain) {
    const std::array<double, 5> expected = expected_at(batch->point(chain));
    for (size_t k = 0; k < expected.size(); ++k) {
      const double actual = k == 0 ? batch->log_density(chain) : batch->gradient(chain)[k - 1];
      worst = std::max(worst, std::isnan(actual) ? HUGE_VAL : std::abs((actual - expected[k]) / expected[0]));
    }
  }
  return worst;
}

bool passes_gradient(const targets::DeviceInfo& device) {
  std::string fault;
  try {
    const double error = error_of_gradient(device);
    if (error <= (device.has_float64 ? kTolerance : kToleranceOfFloat32)) {
      write_output(
          report_line("gradient", fmt::format("agrees with the CPU's plain arithmetic, to {:.0e}", error)));
      return true;
    }
    fault = fmt::format("The gradient is wrong, by {:.0e}. Do not use this device.", error);
  } catch (const std::exception& failure) {
    fault = failure.what();
  }
  write_output(report_line("FAILED", fault) +
               report_line("mend",
                           "Update the device's driver. If that does not help, choose another --device, and "
                           "send this report to stanpede's developers."));
  return false;
}

bool examine(const char* family) {
  bool healthy = true;
  for (const targets::DeviceInfo& device : targets::list_devices(family)) {
    write_output(report_device(device));
    if (device.usable && device.id != "cpu")
      write_output(report_line("matrices", targets::describe_algebra_libraries(device)));
    if (device.usable && !passes_gradient(device)) healthy = false;
    write_output("\n");
  }
  return healthy;
}

void doctor() {
  write_output(fmt::format("stanpede {}\n\n", fitting::version()));
  std::string failed;
  for (const char* family : {"cpu", "cuda", "opencl"}) {
    const ChildOutcome outcome = run_in_child([&] { return examine(family); });
    if (!outcome.succeeded) failed += fmt::format("{}{}", failed.empty() ? "" : " and ", family);
    if (outcome.crash.empty()) continue;
    write_output(
        report_line("FAILED", fmt::format("The test of {} crashed ({}).", family, outcome.crash)) +
        report_line("mend", "Reinstall or remove the driver. `--device cpu` opens no driver at all.") + "\n");
  }
  if (!failed.empty()) throw DeviceError(fmt::format("{} failed the test; see above", failed));
  write_output("Every usable device passed.\n");
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor", .help = "Test each device, and say how to mend what fails", .run = doctor};
}

}  // namespace stanpede::cli
