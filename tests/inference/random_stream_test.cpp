#include <gtest/gtest.h>

#include "support/random.hpp"

namespace stanpede {
namespace {

// The figures are those of NumPy's Philox, at the same key and counter.
TEST(RandomStream, IsPhilox) {
  RandomStream stream(12345, kForTransitions, 2, 77);
  for (const double expected :
       {0.5151824476042893, 0.7044138395351082, 0.7091475919609634, 0.8505449230105794, 0.03513802387732923})
    EXPECT_EQ(stream.uniform(), expected);
}

}  // namespace
}  // namespace stanpede
