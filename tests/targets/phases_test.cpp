// Which maps share a kernel.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "buffers/random_ir.hpp"
#include "targets/gpu_harness.hpp"

namespace stanpede::testing {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

constexpr int kLength = 40'000;

// One map gives an array and its sum. The next reads that array, `shift` places further on.
ir::Program two_maps(int shift) {
  ir::Program program;
  ir::Builder b(program.add("main"));
  Value* x = b.index(b.parameter(ir::array_of(ir::Scalar::F64, 1), {b.integer(1)}), {b.integer(0)});
  Value* total = b.new_acc(b.real(0));
  Value* first = b.map(b.integer(kLength), [&](Value* i) {
    Value* element = b.apply(Op::Sin, {b.mul(x, b.apply(Op::ToReal, {i}))});
    b.add_to(total, {}, element);
    return Values{element};
  })[0];
  Value* sums = b.new_acc(b.real(0));
  b.for_each({b.integer(kLength)}, [&](const Values& i) {
    Value* at = shift == 0 ? i[0] : b.apply(Op::Rem, {b.add(i[0], b.integer(shift)), b.integer(kLength)});
    b.add_to(sums, {},
             b.apply(Op::Exp, {b.mul(b.index(first, {at}), b.apply(Op::Cos, {b.apply(Op::ToReal, i)}))}));
  });
  b.finish({b.freeze(total), b.freeze(sums)});
  return program;
}

size_t kernels_of(const ir::Program& program) { return translated(program).regions[0].kernels.size(); }

TEST(Phases, AMapJoinsTheKernelWhoseThreadsMadeItsElements) {
  EXPECT_LT(kernels_of(two_maps(0)), kernels_of(two_maps(300)));
  for (const int shift : {0, 300}) {
    const ir::Program program = two_maps(shift);
    for (const auto& device : gpus_under_test()) {
      OnGpu gpu(*device, targets::gpu::schedule_for_gpu(program, {}));
      EXPECT_TRUE(are_close(gpu.run({{0.3}})[0], interpreted(program, std::vector{0.3})))
          << device->info().id;
    }
  }
}

}  // namespace
}  // namespace stanpede::testing
