#include <complex>
#include <unsupported/Eigen/FFT>

#include "runtime/routines/blas.hpp"
#include "runtime/routines/catalog.hpp"

namespace stanpede::runtime::routines {
namespace {

Shapes fourier_shapes(Builder& builder, const Values& operands) {
  Routine::Result part{Scalar::F64, builder.dims(operands[0])};
  return {part, part};
}

void run_fourier(Operands operands, Operands results) {
  Dense real = copy_to(results[0], operands[0]), imaginary = copy_to(results[1], operands[1]);
  if (real.columns <= 1) return;        // its own transform, which Eigen cannot plan
  thread_local Eigen::FFT<double> fft;  // it keeps the plan for each length
  std::vector<std::complex<double>> signal(real.columns), spectrum(real.columns);
  for (int i = 0; i < real.rows; ++i) {
    for (int j = 0; j < real.columns; ++j) signal[j] = {real(i, j), imaginary(i, j)};
    fft.fwd(spectrum.data(), signal.data(), real.columns);
    for (int j = 0; j < real.columns; ++j) {
      real(i, j) = spectrum[j].real();
      imaginary(i, j) = spectrum[j].imag();
    }
  }
}

// The adjoint is the transform itself, with the parts swapped on the way in and out.
Values pull_back_fourier(Builder& builder, const Values& operands, const Values&, const Values& cotangents,
                         const std::vector<bool>&) {
  auto or_zeros = [&](Value* seed) {
    return seed ? seed : builder.fill(builder.real(0), builder.dims(operands[0]));
  };
  Values swapped = builder.routine(kFourier, {or_zeros(cotangents[1]), or_zeros(cotangents[0])});
  return {swapped[1], swapped[0]};
}

Values push_forward_fourier(Builder& builder, const Values& operands, const Values&, const Values& tangents) {
  Value* zeros = builder.fill(builder.real(0), builder.dims(operands[0]));
  return builder.routine(kFourier, {tangents[0] ? tangents[0] : zeros, tangents[1] ? tangents[1] : zeros});
}

}  // namespace

const Routine kFourier{"fourier",   RoutineKind::Fourier, fourier_shapes,
                       run_fourier, pull_back_fourier,    push_forward_fourier};

}  // namespace stanpede::runtime::routines
