#include "targets/gpu/codegen/leapfrog_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "support/arithmetic.hpp"
#include "targets/gpu/codegen/dialect.hpp"

namespace stanpede::targets::gpu {
namespace {

static_assert(sizeof(Move) == 32 && sizeof(Step) == 176);
static_assert(sizeof(LeapfrogOutcome) == LeapfrogLayout::kReportBytes - kElementBytes);

constexpr int64_t kMostElementsOfThread = 4;
constexpr int64_t kGroupsOfUnit = 3;         // that it has registers for
constexpr int64_t kMostSettlingGroups = 16;  // enough to keep the bus busy with a draw
constexpr int64_t kSumsOfJoin = 6;

// `work` has a region for each slot: first the vectors of the chain with that number, then the slot's step
// and its groups' partial sums. `data` is where the gradient's kernels leave their results.
// PRODUCT rounds, as the host does; see Note [The same bits on host and device].
constexpr const char* kNames = R"(
typedef struct {
  double step;
  int task, chain;
  unsigned char saved, from, old_momentum, new_momentum, takes_state, takes_scale, padding[10];
} Move;
typedef struct {
  unsigned char sum, first, last;
} Stretch;
typedef struct {
  Move move;
  double step, highest_energy, propose_below, accept_below;
  int joins, is_last;
  double show_above;
  unsigned char joined_sum, proposal, draw;
  Stretch stretches[31];
} Step;
typedef struct {
  double log_density, energy;
  int joins, padding, failure, more_padding;
} Report;
#define MOVE_LENGTH 4
#define STEP_LENGTH 22
#define EVALUATE 0
#define BEGIN 1
#define CONTINUE 2
#define WAIT 3
#define IN_SLOT 254
#define NO_VECTOR 255
#define STEPS(task) ((task) == BEGIN || (task) == CONTINUE)
#define SLOT (BLOCK_X * CHAINS_IN_TILE + CHAIN_IN_TILE)
#define HOME(length) ((i64)(SLOT / TILE) * (length) * TILE + SLOT % TILE)
#define SLOT_POINT(points, i) points[HOME(POINTS_LENGTH) + (POINT_START + (i)) * TILE]
#define RESULT(i) data[HOME(RESULTS_LENGTH) + (RESULT_START + (i)) * TILE]
#define VECTOR(k) (work + chain * WORK_LENGTH + (k) * STRIDE)
#define SCALE VECTOR(0)
#define POINT(state) VECTOR(1 + 2 * (state))
#define GRADIENT(state) VECTOR(2 + 2 * (state))
#define MOMENTUM(k) VECTOR(1 + 2 * STATES + (k))
#define KEPT(slot) (work + (slot) * WORK_LENGTH + VECTORS * STRIDE)
#define KEPT_STEP(slot) ((const GLOBAL Step*)KEPT(slot))
#define PARTIALS (KEPT(SLOT) + STEP_LENGTH)
#define EACH_ROUND for (i64 round = BLOCK_Y * SHARE; round < (BLOCK_Y + 1) * SHARE && round < DIMENSION; round += THREADS * ELEMENTS)
#define EACH(e) for (unsigned e = 0; e < ELEMENTS; ++e)
#define AT_ELEMENT(e) (round + THREAD_INDEX + (int)(e) * THREADS)
#define EACH_INSIDE(e) EACH(e) if (AT_ELEMENT(e) < DIMENSION)
#define PRODUCT(a, b) fma(a, b, 0.0)
)";

// Here `output` is where the gradient's kernels take their points. A thread loads all its elements before it
// stores any, so that the loads overlap. Its first loads are under way while the move crosses the bus.
constexpr const char* kDrift = R"(
#define LOAD_FROM_SLOT(start) {                    \
  const i64 round = start;                         \
  EACH(e) x[e] = g[e] = 0;                         \
  if (SLOT < chains) EACH_INSIDE(e) {              \
    x[e] = SLOT_POINT(output, AT_ELEMENT(e));      \
    g[e] = RESULT(1 + AT_ELEMENT(e));              \
  }                                                \
}
KERNEL(THREADS * TILE, GROUPS_OF_UNIT) drift(PARAMETERS) {
  SHARED Move moves[TILE];
  double x[ELEMENTS], g[ELEMENTS], p[ELEMENTS], scale[ELEMENTS];
  LOAD_FROM_SLOT(BLOCK_Y * SHARE)
  for (int k = THREAD_INDEX; k < MOVE_LENGTH && SLOT < chains; k += THREADS) {
    ((LOCAL double*)(moves + CHAIN_IN_TILE))[k] = input[SLOT * MOVE_LENGTH + k];
  }
  for (int k = THREAD_INDEX; k < STEP_LENGTH && SLOT < chains && BLOCK_Y == 0; k += THREADS) {
    KEPT(SLOT)[k] = input[SLOTS * MOVE_LENGTH + SLOT * STEP_LENGTH + k];
  }
  BARRIER;
  if (SLOT >= chains) return;
  const LOCAL Move* move = moves + CHAIN_IN_TILE;
  const int task = move->task, chain = move->chain, saved = move->saved, from = move->from;
  const int old_momentum = move->old_momentum, new_momentum = move->new_momentum;
  const int takes_state = move->takes_state, takes_scale = move->takes_scale;
  const double step = move->step;
  const GLOBAL double* sent = input + (MOVE_LENGTH + STEP_LENGTH) * SLOTS + 4 * DIMENSION * SLOT;
#if IS_IN_PLACE
  if (BLOCK_Y == 0 && THREAD_INDEX == 0) *(GLOBAL int*)(output + HOME(POINTS_LENGTH)) = task == WAIT ? -1 : NO_FAILURE;
#endif
  EACH_ROUND {
    const i64 this_round = round;
    if (round > BLOCK_Y * SHARE) LOAD_FROM_SLOT(this_round)
    EACH(e) p[e] = scale[e] = 0;
    if (task == CONTINUE) EACH_INSIDE(e) p[e] = MOMENTUM(old_momentum)[AT_ELEMENT(e)];
    if (STEPS(task) && !takes_scale) EACH_INSIDE(e) scale[e] = SCALE[AT_ELEMENT(e)];
    if (saved != NO_VECTOR) EACH_INSIDE(e) {
      POINT(saved)[AT_ELEMENT(e)] = x[e];
      GRADIENT(saved)[AT_ELEMENT(e)] = g[e];
    }
    if (task == EVALUATE) EACH_INSIDE(e) SLOT_POINT(output, AT_ELEMENT(e)) = sent[AT_ELEMENT(e)];
    if (!STEPS(task)) continue;
    if (task == BEGIN) {
      EACH_INSIDE(e) p[e] = sent[2 * DIMENSION + AT_ELEMENT(e)];
      if (takes_scale) EACH_INSIDE(e) scale[e] = sent[3 * DIMENSION + AT_ELEMENT(e)];
      if (takes_state) EACH_INSIDE(e) {
        x[e] = sent[AT_ELEMENT(e)];
        g[e] = sent[DIMENSION + AT_ELEMENT(e)];
      }
      EACH_INSIDE(e) MOMENTUM(old_momentum)[AT_ELEMENT(e)] = p[e];
      if (takes_scale) EACH_INSIDE(e) SCALE[AT_ELEMENT(e)] = scale[e];
      if (takes_state) EACH_INSIDE(e) {
        POINT(from)[AT_ELEMENT(e)] = x[e];
        GRADIENT(from)[AT_ELEMENT(e)] = g[e];
      }
    }
    if (from != IN_SLOT && !takes_state) EACH_INSIDE(e) {
      x[e] = POINT(from)[AT_ELEMENT(e)];
      g[e] = GRADIENT(from)[AT_ELEMENT(e)];
    }
    EACH_INSIDE(e) {
      const double halfway = p[e] + PRODUCT(step / 2 * scale[e], g[e]);
      MOMENTUM(new_momentum)[AT_ELEMENT(e)] = halfway;
      SLOT_POINT(output, AT_ELEMENT(e)) = x[e] + PRODUCT(step * scale[e], halfway);
    }
  }
}
)";

// All threads of a group meet at each level that any of its slots joins. `newer` and `first` are the sum and
// the first momentum of the stretch that the joins have made so far. The older stretches are reached
// indirectly, and so through an opaque pointer.
constexpr const char* kKick = R"(
#define POOL(row, thread) pool[((row) * THREADS + (thread)) * TILE + CHAIN_IN_TILE]
#define HALFWAY(k) halfway[(k) * TILE + CHAIN_IN_TILE]
HELPER void sum_pool(LOCAL double* pool, LOCAL double* halfway, int rows, GLOBAL double* partials, int adds) {
  BARRIER;
  #pragma unroll 1
  for (int k = THREAD_INDEX; k < rows * PARTS; k += THREADS) {
    double sum = 0;
    for (int thread = 0; thread < THREADS; thread += PARTS) sum += POOL(k / PARTS, thread + k % PARTS);
    HALFWAY(k) = sum;
  }
  BARRIER;
  #pragma unroll 1
  for (int row = THREAD_INDEX; row < rows; row += THREADS) {
    double sum = adds ? partials[row * GROUPS + BLOCK_Y] : 0;
    for (int part = 0; part < PARTS; ++part) sum += HALFWAY(row * PARTS + part);
    partials[row * GROUPS + BLOCK_Y] = sum;
  }
}

KERNEL(THREADS * TILE, GROUPS_OF_UNIT) kick(PARAMETERS) {
  SHARED double pool[6 * THREADS * TILE];
  SHARED double halfway[6 * PARTS * TILE];
  double last[ELEMENTS], first[ELEMENTS], newer[ELEMENTS], dots[6];
  const GLOBAL Step* order = KEPT_STEP(min(SLOT, chains - 1));
  const int steps = SLOT < chains && STEPS(order->move.task), joins = steps ? order->joins : 0;
  const int chain = order->move.chain, new_momentum = order->move.new_momentum;
  const double step = order->step, grid = steps ? 4 * fabs(order->highest_energy + RESULT(0)) : 0;
  int most_joins = 0;
  for (int k = 0; k < TILE; ++k) {
    most_joins = max(most_joins, KEPT_STEP(min(BLOCK_X * CHAINS_IN_TILE + k % CHAINS_IN_TILE, chains - 1))->joins);
  }
  const GLOBAL double* momenta = (const GLOBAL double*)opaque(MOMENTUM(0));
  double squares = 0;
  EACH_ROUND {
    EACH(e) last[e] = 0;
    if (steps) EACH_INSIDE(e) {
      const i64 i = AT_ELEMENT(e);
      last[e] = MOMENTUM(new_momentum)[i] + PRODUCT(step / 2 * SCALE[i], RESULT(1 + i));
    }
    EACH(e) first[e] = newer[e] = last[e];
    for (int level = 0; level < most_joins; ++level) {
      for (unsigned row = 0; row < 6; ++row) dots[row] = 0;
      if (level < joins) {
        const GLOBAL Stretch* stretch = order->stretches + level;
        const GLOBAL double *sums = momenta + stretch->sum * STRIDE, *firsts = momenta + stretch->first * STRIDE;
        const GLOBAL double* lasts = momenta + stretch->last * STRIDE;
        EACH(e) {
          const int is_inside = AT_ELEMENT(e) < DIMENSION;
          const i64 i = is_inside ? AT_ELEMENT(e) : round;
          const double some_sum = sums[i], some_first = firsts[i], some_last = lasts[i];
          const double older = is_inside ? some_sum : 0, older_first = is_inside ? some_first : 0;
          const double older_last = is_inside ? some_last : 0;
          dots[0] += (older + first[e]) * older_first;
          dots[1] += (older + first[e]) * first[e];
          dots[2] += (older_last + newer[e]) * older_last;
          dots[3] += (older_last + newer[e]) * last[e];
          newer[e] += older;
          first[e] = older_first;
          dots[4] += newer[e] * older_first;
          dots[5] += newer[e] * last[e];
        }
      }
      for (unsigned row = 0; row < 6; ++row) POOL(row, THREAD_INDEX) = dots[row];
      sum_pool(pool, halfway, level < joins ? 6 : 0, PARTIALS + (1 + 6 * level) * GROUPS, round > BLOCK_Y * SHARE);
    }
    if (joins > 0) {
      GLOBAL double* joined = MOMENTUM(order->joined_sum);
      EACH_INSIDE(e) joined[AT_ELEMENT(e)] = newer[e];
    }
    if (steps) EACH_INSIDE(e) {
      MOMENTUM(new_momentum)[AT_ELEMENT(e)] = last[e];
      squares += (PRODUCT(last[e], last[e]) + grid) - grid;
    }
  }
  POOL(0, THREAD_INDEX) = squares;
  sum_pool(pool, halfway, steps, PARTIALS, 0);
}
)";

// Every group adds up the partial sums, and so comes to the same choices. Here `input` is where the
// gradient's kernels take their points.
constexpr const char* kSettle = R"(
#define EACH_ANSWERED(i) for (i64 i = BLOCK_Y * SETTLING_THREADS + THREAD_INDEX; i < DIMENSION; i += SETTLING_GROUPS * SETTLING_THREADS)
KERNEL(SETTLING_THREADS, 1) settle(PARAMETERS) {
  SHARED double halfway[SUMS * SETTLING_PARTS];
  SHARED double sums[SUMS];
  const GLOBAL Step* order = KEPT_STEP(SLOT);
  const int task = order->move.task, chain = order->move.chain, wanted = order->joins, is_last = order->is_last;
  const int rows = STEPS(task) ? 1 + 6 * wanted : 0;
  const int failure = *(const GLOBAL int*)(data + HOME(RESULTS_LENGTH) + FAILURE_START * TILE);
  const double log_density = RESULT(0), infinity = FROM_BITS((i64)0x7ff << 52);
  #pragma unroll 1
  for (int k = THREAD_INDEX; k < rows * SETTLING_PARTS; k += SETTLING_THREADS) {
    const GLOBAL double* partials = (const GLOBAL double*)opaque(PARTIALS + k / SETTLING_PARTS * GROUPS);
    double sum = 0;
    #pragma unroll
    for (int group = 0; group < GROUPS; group += SETTLING_PARTS) {
      const int mine = group + k % SETTLING_PARTS;
      const double partial = partials[min(mine, GROUPS - 1)];
      sum += mine < GROUPS ? partial : 0;
    }
    halfway[k] = sum;
  }
  BARRIER;
  #pragma unroll 1
  for (int row = THREAD_INDEX; row < rows; row += SETTLING_THREADS) {
    double sum = 0;
    for (int part = 0; part < SETTLING_PARTS; ++part) sum += halfway[row * SETTLING_PARTS + part];
    sums[row] = sum;
  }
  BARRIER;
  if (task == WAIT) return;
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
  if (task == EVALUATE) {
    EACH_ANSWERED(i) answer[i] = RESULT(1 + i);
    return;
  }
  if (!(energy < order->show_above)) EACH_ANSWERED(i) answer[2 * DIMENSION + i] = SLOT_POINT(input, i);
  const int diverges = !(energy <= order->highest_energy);
  if (!diverges && joins == wanted && !is_last) return;
  const int accepts = !diverges && joins >= wanted - 1 && energy < order->accept_below;
  const int draw = !accepts ? order->draw : energy < order->propose_below ? IN_SLOT : order->proposal;
  if (draw == IN_SLOT) EACH_ANSWERED(i) {
    const double x = SLOT_POINT(input, i), g = RESULT(1 + i);
    answer[i] = g;
    answer[DIMENSION + i] = x;
  }
  if (draw != IN_SLOT) EACH_ANSWERED(i) {
    const double x = POINT(draw)[i], g = GRADIENT(draw)[i];
    answer[i] = g;
    answer[DIMENSION + i] = x;
  }
}
)";

int threads_for(int64_t dimension, int most) {
  return static_cast<int>(
      std::min<uint64_t>(std::bit_ceil(uint64_t(std::max<int64_t>(dimension, kWarp))), most));
}

}  // namespace

LeapfrogLayout::LeapfrogLayout(const RegionCode& region, int slot_count, int max_depth,
                               const Machine& machine)
    : dimension(elements_in(region.input_bytes)),
      slots(slot_count),
      tile(region.in_place ? region.tile : 1),
      thread_count(threads_for(dimension, machine.width / tile)),
      elements(static_cast<int>(std::clamp<int64_t>(
          divide_up(dimension, int64_t{thread_count} * machine.units), 1, kMostElementsOfThread))),
      share(int64_t{thread_count} * elements *
            divide_up(std::max<int64_t>(dimension, 1),
                      int64_t{thread_count} * elements * kGroupsOfUnit * machine.units)),
      groups(static_cast<int>(std::max<int64_t>(divide_up(dimension, share), 1))),
      settling_threads(threads_for(dimension, machine.width)),
      settling_groups(static_cast<int>(std::clamp<int64_t>(
          dimension / (kMostElementsOfThread * settling_threads), 1, kMostSettlingGroups))),
      sums(1 + (kSumsOfJoin * max_depth)),
      // The scale and the states, three momenta for each level, two that a step makes, and a substep's.
      vectors(1 + (2 * kStates) + (int64_t{3} * max_depth) + 3),
      stride(elements_in(in_whole_lines(vector_bytes()))),
      work_bytes(bytes_of(vectors * stride) +
                 in_whole_lines(int64_t{sizeof(Step)} + bytes_of(sums * groups))) {}

std::string leapfrog_names(const LeapfrogLayout& layout, const RegionCode& region, const Machine& machine) {
  std::string sizes;
  const auto define = [&](const char* name, int64_t value) {
    sizes += fmt::format("#define {} {}\n", name, value);
  };
  const auto define_long = [&](const char* name, int64_t value) {
    sizes += fmt::format("#define {} ((i64){})\n", name, value);
  };
  define("TILE", layout.tile);
  define("THREADS", layout.thread_count);
  define("PARTS", 1 << (std::bit_width(unsigned(layout.thread_count)) / 2));
  define("ELEMENTS", layout.elements);
  define("GROUPS", layout.groups);
  define("GROUPS_OF_UNIT", kGroupsOfUnit);
  define("SETTLING_THREADS", layout.settling_threads);
  define("SETTLING_GROUPS", layout.settling_groups);
  // Within the 32 KB of a group's own memory that OpenCL promises.
  define("SETTLING_PARTS", std::min(layout.groups, layout.sums > 100 ? 16 : 32));
  define("SUMS", layout.sums);
  define("SLOTS", layout.slots);
  define("STATES", kStates);
  define("VECTORS", layout.vectors);
  define_long("DIMENSION", layout.dimension);
  define_long("SHARE", layout.share);
  define_long("STRIDE", layout.stride);
  define_long("WORK_LENGTH", elements_in(layout.work_bytes));

  const auto& in_place = region.in_place;
  define("IS_IN_PLACE", in_place ? 1 : 0);
  define_long("POINTS_LENGTH", elements_in(in_place ? region.work_bytes : region.input_bytes));
  define_long("RESULTS_LENGTH", elements_in(in_place ? region.work_bytes : region.output_bytes));
  define_long("POINT_START", in_place ? in_place->input : 0);
  define_long("RESULT_START", in_place ? in_place->output : 0);
  define_long("FAILURE_START", in_place ? 0 : 1 + layout.dimension);
  return prelude(machine) + sizes + kNames;
}

std::string leapfrog_source(const LeapfrogLayout& layout, const RegionCode& region, const Machine& machine) {
  return leapfrog_names(layout, region, machine) + kDrift + kKick + kSettle;
}

}  // namespace stanpede::targets::gpu
