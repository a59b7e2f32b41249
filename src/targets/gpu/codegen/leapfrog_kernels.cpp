#include "targets/gpu/codegen/leapfrog_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "density/leapfrog.hpp"
#include "support/arithmetic.hpp"
#include "targets/gpu/codegen/dialect.hpp"

namespace stanpede::targets::gpu {
namespace {

static_assert(sizeof(LeapfrogOrder) == LeapfrogLayout::kOrderBytes);
static_assert(sizeof(LeapfrogOutcome) == LeapfrogLayout::kReportBytes - kElementBytes);

constexpr int64_t kElementsOfThread = 2;
constexpr int64_t kSumsOfJoin = 6;
// Two ends of three vectors, a draw and a proposal of two, and the scale; then three for each level.
constexpr int64_t kFixedVectors = 11;

// `work` has a region for each slot: first the vectors of the chain with that number, then the slot's order
// and its groups' partial sums. A thread has the same elements in every loop, so only sums need barriers.
// A stretch's edges are kept by their side in time, so a change of direction moves nothing.
// PRODUCT rounds, as the host does; see Note [The same bits on host and device].
constexpr const char* kNames = R"(
typedef struct {
  double step, highest_energy, propose_below, accept_below;
  int joins, is_last, task, chain;
} Order;
typedef struct {
  double log_density, energy;
  int joins, padding, failure, more_padding;
} Report;
#define EVALUATE 0
#define BEGIN 1
#define SLOT BLOCK_X
#define VECTOR(k) (work + order.chain * WORK_LENGTH + (k) * STRIDE)
#define POINT(side) VECTOR(3 * (side))
#define GRADIENT(side) VECTOR(3 * (side) + 1)
#define MOMENTUM(side) VECTOR(3 * (side) + 2)
#define DRAW VECTOR(6)
#define DRAW_GRADIENT VECTOR(7)
#define PROPOSAL VECTOR(8)
#define PROPOSAL_GRADIENT VECTOR(9)
#define SCALE VECTOR(10)
#define SUM(level) VECTOR(11 + 3 * (level))
#define EDGE(level, side) VECTOR(12 + 3 * (level) + (side))
#define KEPT_ORDER (*(GLOBAL Order*)(work + SLOT * WORK_LENGTH + VECTORS * STRIDE))
#define PARTIALS (work + SLOT * WORK_LENGTH + VECTORS * STRIDE + 6)
#define RESULT (data + SLOT * (DIMENSION + 2))
#define EACH(i) for (i64 i = BLOCK_Y * SHARE + THREAD_INDEX; i < (BLOCK_Y + 1) * SHARE && i < DIMENSION; i += THREADS)
#define PRODUCT(a, b) fma(a, b, 0.0)
)";

// Here `output` is where the gradient's kernels take their points.
constexpr const char* kDrift = R"(
KERNEL(THREADS, 1) drift(PARAMETERS) {
  SHARED Order posted;
  if (THREAD_INDEX == 0) posted = ((const GLOBAL Order*)input)[SLOT];
  BARRIER;
  const Order order = posted;
  if (BLOCK_Y == 0 && THREAD_INDEX == 0) KEPT_ORDER = order;
  const GLOBAL double* start = input + 6 * SLOTS + 4 * DIMENSION * SLOT;
  GLOBAL double* point = output + SLOT * DIMENSION;
  if (order.task == EVALUATE) {
    EACH(i) point[i] = start[i];
    return;
  }
  if (order.task == BEGIN) EACH(i) {
    const double x = start[i], g = start[DIMENSION + i], p = start[2 * DIMENSION + i];
    SCALE[i] = start[3 * DIMENSION + i];
    POINT(0)[i] = POINT(1)[i] = DRAW[i] = x;
    GRADIENT(0)[i] = GRADIENT(1)[i] = DRAW_GRADIENT[i] = g;
    MOMENTUM(0)[i] = MOMENTUM(1)[i] = SUM(0)[i] = EDGE(0, 0)[i] = EDGE(0, 1)[i] = p;
  }
  const int side = order.step > 0;
  EACH(i) {
    const double scale = SCALE[i], x = POINT(side)[i];
    const double p = MOMENTUM(side)[i] + PRODUCT(order.step / 2 * scale, GRADIENT(side)[i]);
    MOMENTUM(side)[i] = p;
    point[i] = POINT(side)[i] = x + PRODUCT(order.step * scale, p);
  }
}
)";

// From here on `data` is where the gradient's kernels leave their results. The level above the last join is
// free, and becomes the stretch that the joins make.
constexpr const char* kKick = R"(
HELPER void sum_pool(LOCAL double* pool, int rows, GLOBAL double* partials) {
  for (int reach = THREADS / 2; reach > 0; reach /= 2) {
    BARRIER;
    for (int row = 0; row < rows && THREAD_INDEX < reach; ++row) {
      pool[row * THREADS + THREAD_INDEX] += pool[row * THREADS + THREAD_INDEX + reach];
    }
  }
  for (int row = 0; row < rows && THREAD_INDEX == 0; ++row) partials[row * GROUPS + BLOCK_Y] = pool[row * THREADS];
  BARRIER;
}

KERNEL(THREADS, 1) kick(PARAMETERS) {
  SHARED double pool[6 * THREADS];
  const Order order = KEPT_ORDER;
  if (order.task == EVALUATE) return;
  const int side = order.step > 0, kept = order.joins;
  const double grid = 4 * fabs(order.highest_energy + RESULT[0]);
  double squares = 0;
  EACH(i) {
    const double g = RESULT[1 + i], p = MOMENTUM(side)[i] + PRODUCT(order.step / 2 * SCALE[i], g);
    EDGE(kept, 1 - side)[i] = kept == 0 ? p : EDGE(kept - 1, 1 - side)[i];
    MOMENTUM(side)[i] = SUM(kept)[i] = EDGE(kept, side)[i] = p;
    GRADIENT(side)[i] = g;
    squares += (PRODUCT(p, p) + grid) - grid;
  }
  pool[THREAD_INDEX] = squares;
  sum_pool(pool, 1, PARTIALS);
  for (int level = 0; level < kept; ++level) {
    double dots[6] = {0};
    EACH(i) {
      const double last = MOMENTUM(side)[i], first = level == 0 ? last : EDGE(level - 1, 1 - side)[i];
      const double older_first = EDGE(level, 1 - side)[i], older_last = EDGE(level, side)[i];
      const double older = SUM(level)[i], newer = SUM(kept)[i];
      dots[0] += (older + first) * older_first;
      dots[1] += (older + first) * first;
      dots[2] += (older_last + newer) * older_last;
      dots[3] += (older_last + newer) * last;
      dots[4] += (older + newer) * older_first;
      dots[5] += (older + newer) * last;
      SUM(kept)[i] = older + newer;
    }
    for (int row = 0; row < 6; ++row) pool[row * THREADS + THREAD_INDEX] = dots[row];
    sum_pool(pool, 6, PARTIALS + (1 + 6 * level) * GROUPS);
  }
}
)";

// Every group adds up the partial sums, and so comes to the same choices.
constexpr const char* kSettle = R"(
KERNEL(THREADS, 1) settle(PARAMETERS) {
  SHARED double sums[SUMS];
  const Order order = KEPT_ORDER;
  const int rows = order.task == EVALUATE ? 0 : 1 + 6 * order.joins;
  for (int row = THREAD_INDEX; row < rows; row += THREADS) {
    double sum = 0;
    for (int group = 0; group < GROUPS; ++group) sum += PARTIALS[row * GROUPS + group];
    sums[row] = sum;
  }
  BARRIER;
  const int failure = *(const GLOBAL int*)(RESULT + 1 + DIMENSION);
  const double log_density = RESULT[0], infinity = FROM_BITS((i64)0x7ff << 52);
  double energy = infinity;
  if (rows > 0 && failure == NO_FAILURE && fabs(log_density) < infinity && sums[0] < infinity) {
    energy = sums[0] / 2 - log_density;
  }
  int held = 0;
  while (1 + held < rows && sums[1 + held] > 0) ++held;
  const int joins = held / 6;
  if (BLOCK_Y == 0 && THREAD_INDEX == 0) {
    const Report report = {log_density, energy, joins, 0, failure, 0};
    ((GLOBAL Report*)output)[SLOT] = report;
  }

  GLOBAL double* answer = output + 4 * SLOTS + (1 + 3 * DIMENSION) * SLOT + 1;
  if (order.task == EVALUATE) {
    EACH(i) answer[i] = RESULT[1 + i];
    return;
  }
  const int side = order.step > 0, diverges = !(energy <= order.highest_energy);
  if (!diverges && energy < order.propose_below) EACH(i) {
    const double x = POINT(side)[i], g = GRADIENT(side)[i];
    PROPOSAL[i] = x;
    PROPOSAL_GRADIENT[i] = g;
  }
  if (!diverges && joins >= order.joins - 1 && energy < order.accept_below) EACH(i) {
    const double x = PROPOSAL[i], g = PROPOSAL_GRADIENT[i];
    DRAW[i] = x;
    DRAW_GRADIENT[i] = g;
  }
  if (diverges || joins < order.joins || order.is_last) EACH(i) {
    answer[i] = DRAW_GRADIENT[i];
    answer[DIMENSION + i] = DRAW[i];
    if (failure != NO_FAILURE) answer[2 * DIMENSION + i] = POINT(side)[i];
  }
}
)";

}  // namespace

LeapfrogLayout::LeapfrogLayout(int64_t coordinates, int slot_count, int max_depth, const Machine& machine)
    : dimension(coordinates),
      slots(slot_count),
      thread_count(
          std::min<int64_t>(std::bit_ceil(uint64_t(std::max<int64_t>(dimension, kWarp))), machine.width)),
      groups(std::clamp<int64_t>(divide_up(dimension, thread_count * kElementsOfThread), 1, machine.units)),
      sums(1 + (kSumsOfJoin * max_depth)),
      vectors(kFixedVectors + (int64_t{3} * (max_depth + 1))),
      stride(elements_in(in_whole_lines(vector_bytes()))),
      work_bytes(bytes_of(vectors * stride) + in_whole_lines(kOrderBytes + bytes_of(sums * groups))) {}

std::string leapfrog_source(const LeapfrogLayout& layout, const Machine& machine) {
  const int64_t share =
      divide_up(divide_up(layout.dimension, layout.groups), layout.thread_count) * layout.thread_count;
  const std::string sizes = fmt::format(
      "#define THREADS {}\n#define GROUPS {}\n#define SUMS {}\n#define SLOTS {}\n#define VECTORS {}\n"
      "#define DIMENSION ((i64){})\n#define SHARE ((i64){})\n#define STRIDE ((i64){})\n#define WORK_LENGTH "
      "((i64){})\n",
      layout.thread_count, layout.groups, layout.sums, layout.slots, layout.vectors, layout.dimension, share,
      layout.stride, elements_in(layout.work_bytes));
  return prelude(machine) + sizes + kNames + kDrift + kKick + kSettle;
}

}  // namespace stanpede::targets::gpu
