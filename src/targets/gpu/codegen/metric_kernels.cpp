#include "targets/gpu/codegen/metric_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "density/device_map.hpp"

namespace stanpede::targets::gpu {
namespace {

static_assert(sizeof(Substitution::Row) == 12 && sizeof(Substitution::Level) == 16);

constexpr int64_t kLeastPiece = 2048;
constexpr int64_t kMostPieces = 32;
constexpr int64_t kCorrectedByGroup = 512;

// The points and the results may be one buffer, so no pointer is restricted.
constexpr const char* kNames = R"(
#define METRIC_PARAMETERS GLOBAL double* data, GLOBAL double* work, const GLOBAL double* settled, \
  GLOBAL double* tables, GLOBAL double* points, int chains
#define METRIC_ARGUMENTS data, work, settled, tables, points, chains
#define FIND_TABLES(count)                                     \
  const GLOBAL Move* move = &KEPT_STEP(SLOT)->move;            \
  const int task = move->task, chain = move->chain;            \
  if (!STEPS(task)) return;                                    \
  const GLOBAL i64* directory = (const GLOBAL i64*)tables + 2 * (count) * chain
#define TABLE(type, k) ((GLOBAL type*)opaque(tables + directory[2 * (k)]))
#define ENTRIES(k) ((int)directory[2 * (k) + 1])
)";

// A row loads all its terms before it uses any, so that the loads overlap. The arithmetic is that of
// inference/hmc/triangular_map.cpp. On the way forward, a conditional's forms hold its scale, u, and the
// slope of its mean by log u.
constexpr const char* kSubstitutions = R"(
typedef struct {
  int first_row, rows, first_term, terms;
} Level;
#define SUM 0
#define LINEAR 1
#define SATURATING 3
#define KEPT_VALUE(k) own[(k) * LOCAL_STRIDE]
#define FORM(k) KEPT_VALUE(FIRST_FORM + (k))

HELPER void go_forward(const double* sums, int kind, GLOBAL double* own, GLOBAL double* coordinate, double value) {
  KEPT_VALUE(VALUE) = value;
  if (kind == LINEAR) {
    *coordinate = value + sums[0];
    return;
  }
  const double u = exp(sums[4] < -100 ? -100 : sums[4] > 100 ? 100 : sums[4]);
  const double variance = 1 / ((kind == SATURATING ? 1 : 0) + u * u), scale = sqrt(variance);
  const double first = u * variance * sums[2], second = u * u * variance * sums[3];
  const double fraction = variance * sums[1] + first + second;
  *coordinate = sums[0] + fraction + scale * value;
  KEPT_VALUE(LOG_SCALE) = log(scale);
  FORM(0) = scale;
  FORM(1) = u;
  FORM(2) = first + 2 * second - 2 * u * u * variance * fraction;
}

HELPER double go_back(double slope, GLOBAL double* own, double value) {
  const double scale = FORM(0), u = FORM(1), mean_slope = FORM(2), variance = scale * scale;
  FORM(0) = slope;
  FORM(1) = slope * variance;
  FORM(2) = slope * u * variance;
  FORM(3) = slope * u * u * variance;
  FORM(4) = slope * mean_slope - u * u * variance * (slope * scale * value + 1);
  return slope * scale;
}

HELPER void substitute(METRIC_PARAMETERS, const int goes_back, const int stage) {
  FIND_TABLES(2 * WAY_TABLES + 1);
  const int way = goes_back * WAY_TABLES;
  if (stage + 1 >= ENTRIES(way)) return;
  if (goes_back && *(const GLOBAL int*)(data + HOME(RESULTS_LENGTH) + FAILURE_START * TILE) != NO_FAILURE) return;
  const int group = TABLE(int, way)[stage] + BLOCK_Y;
  if (group >= TABLE(int, way)[stage + 1]) return;
  const int first_level = TABLE(int, way + 1)[group], last_level = TABLE(int, way + 1)[group + 1] - 1;
  const GLOBAL Level* levels = TABLE(Level, way + 2);
  const GLOBAL int *rows = TABLE(int, way + 3), *terms = TABLE(int, way + 4);
  const GLOBAL double* coefficients = TABLE(double, way + 5);
  GLOBAL double* cells = TABLE(double, 2 * WAY_TABLES);
  GLOBAL double* point = (GLOBAL double*)opaque(&SLOT_POINT(points, 0));
  GLOBAL double* vector = goes_back ? (GLOBAL double*)opaque(&RESULT(1)) : point;
  Level next = levels[first_level];
  for (int k = first_level; k <= last_level; ++k) {
    const Level level = next;
    next = levels[min(k + 1, last_level)];
    for (int r = THREAD_INDEX; r < level.rows; r += METRIC_THREADS) {
      const GLOBAL int* row = rows + 3 * (i64)(level.first_row + r);
      const int cell = UNWRITTEN(row[0]), kind = UNWRITTEN(row[1]), locals = UNWRITTEN(row[2]);
      int sources[MOST_TERMS];
      double products[MOST_TERMS], sums[5] = {0, 0, 0, 0, 0};
      #pragma unroll
      for (unsigned t = 0; t < MOST_TERMS; ++t) {
        const int at = level.first_term + r + (int)t * level.rows, is_term = (int)t < level.terms;
        sources[t] = is_term ? UNWRITTEN(terms[at]) : -(1 << FORM_BITS);
        products[t] = is_term ? UNWRITTEN(coefficients[at]) : 0;
      }
      GLOBAL double* target = cell < DIMENSION ? vector + (i64)cell * TILE : cells + cell;
      GLOBAL double* own = cells + locals;
      const double before = cell < DIMENSION ? *target : 0;
      const double value = !goes_back ? before : kind != SUM ? KEPT_VALUE(VALUE) : 0;
      #pragma unroll
      for (unsigned t = 0; t < MOST_TERMS; ++t) {
        const int source = sources[t] >> FORM_BITS;
        const GLOBAL double* address = source < DIMENSION ? vector + (i64)source * TILE : cells + source;
        products[t] *= source < 0 ? 1 : *address;
      }
      #pragma unroll
      for (unsigned t = 0; t < MOST_TERMS; ++t) {
        const int form = sources[t] & ((1 << FORM_BITS) - 1);
        #pragma unroll
        for (unsigned f = 0; f < (goes_back ? 1 : 5); ++f) sums[f] += goes_back || form == (int)f ? products[t] : 0;
      }
      if (goes_back && kind != SUM) point[(i64)cell * TILE] = value;
      if (goes_back) {
        *target = kind > LINEAR ? go_back(before + sums[0], own, value) : before + sums[0];
      } else if (kind == SUM) {
        *target = sums[0];
      } else {
        go_forward(sums, kind, own, target, value);
      }
    }
    BARRIER;
  }
}
#define STAGE(k)                                                                                     \
  KERNEL(METRIC_THREADS, 2) forward##k(METRIC_PARAMETERS) { substitute(METRIC_ARGUMENTS, 0, k); } \
  KERNEL(METRIC_THREADS, 2) back##k(METRIC_PARAMETERS) { substitute(METRIC_ARGUMENTS, 1, k); }
)";

// With directions D and stretches S, the metric's factor is scale (1 + D' (S - 1) D). `drift` has moved the
// point by its first term. The gradient is left such that the scale alone makes the whole force of it.
constexpr const char* kLowRank = R"(
#define PIECE ((DIMENSION + PIECES - 1) / PIECES)
HELPER void project(METRIC_PARAMETERS, const int takes_gradient, LOCAL double* pool) {
  FIND_TABLES(3);
  const int k = BLOCK_Y / PIECES, piece = BLOCK_Y % PIECES;
  if (k >= ENTRIES(1)) return;
  const GLOBAL double *direction = TABLE(double, 0) + k * DIMENSION, *momentum = MOMENTUM(move->new_momentum);
  const i64 end = piece + 1 < PIECES ? (piece + 1) * PIECE : DIMENSION;
  double sum = 0;
  #pragma unroll 8
  for (i64 i = piece * PIECE + THREAD_INDEX; i < end; i += METRIC_THREADS) {
    sum += direction[i] * (takes_gradient ? SCALE[i] * RESULT(1 + i) : momentum[i]);
  }
  pool[THREAD_INDEX] = sum;
  for (int left = METRIC_THREADS / 2; left > 0; left /= 2) {
    BARRIER;
    if (THREAD_INDEX < left) pool[THREAD_INDEX] += pool[THREAD_INDEX + left];
  }
  if (THREAD_INDEX == 0) TABLE(double, 2)[BLOCK_Y] = pool[0] * (TABLE(double, 1)[k] - 1);
}

HELPER void correct(METRIC_PARAMETERS, const int takes_gradient, LOCAL double* weights) {
  FIND_TABLES(3);
  const int rank = ENTRIES(1);
  const double step = move->step;
  const GLOBAL double *directions = TABLE(double, 0), *partials = TABLE(double, 2);
  for (int first = 0; first < rank; first += WEIGHTS) {
    const int count = min(rank - first, WEIGHTS);
    BARRIER;
    for (int k = THREAD_INDEX; k < count; k += METRIC_THREADS) {
      double sum = 0;
      #pragma unroll
      for (int piece = 0; piece < PIECES; ++piece) sum += partials[(first + k) * PIECES + piece];
      weights[k] = sum;
    }
    BARRIER;
    for (i64 i = BLOCK_Y * CORRECTED + THREAD_INDEX; i < (BLOCK_Y + 1) * CORRECTED && i < DIMENSION; i += METRIC_THREADS) {
      double sum = 0;
      #pragma unroll 8
      for (int k = 0; k < count; ++k) sum += weights[k] * directions[(first + k) * DIMENSION + i];
      if (takes_gradient) RESULT(1 + i) += sum / SCALE[i];
      if (!takes_gradient) SLOT_POINT(points, i) += step * SCALE[i] * sum;
    }
  }
}
#define WITH_SHARED(name, size, helper, takes_gradient) \
  KERNEL(METRIC_THREADS, 2) name(METRIC_PARAMETERS) {   \
    SHARED double pool[size];                           \
    helper(METRIC_ARGUMENTS, takes_gradient, pool);     \
  }
WITH_SHARED(project_momentum, METRIC_THREADS, project, 0)
WITH_SHARED(project_gradient, METRIC_THREADS, project, 1)
WITH_SHARED(correct_point, WEIGHTS, correct, 0)
WITH_SHARED(correct_gradient, WEIGHTS, correct, 1)
)";

}  // namespace

MetricLayout::MetricLayout(int64_t dimension, const Machine& machine)
    : thread_count(machine.width),
      pieces(static_cast<int>(std::clamp<int64_t>(dimension / kLeastPiece, 1, kMostPieces))),
      correcting_groups(static_cast<int>(divide_up(dimension, kCorrectedByGroup))) {}

std::string metric_source(const LeapfrogLayout& layout, const RegionCode& region, const Machine& machine) {
  const MetricLayout metric(layout.dimension, machine);
  std::string source = leapfrog_names(layout, region, machine);
  const auto define = [&](const char* name, int64_t value) {
    source += fmt::format("#define {} {}\n", name, value);
  };
  define("METRIC_THREADS", metric.thread_count);
  define("PIECES", metric.pieces);
  define("CORRECTED", kCorrectedByGroup);
  define("WEIGHTS", 256);
  define("WAY_TABLES", static_cast<int>(SubstitutionTable::Count));
  define("MOST_TERMS", Substitution::kMostTerms);
  define("FORM_BITS", Substitution::kFormBits);
  define("LOCAL_STRIDE", Substitution::kLocalStride);
  define("VALUE", Substitution::kValue);
  define("LOG_SCALE", Substitution::kLogScale);
  define("FIRST_FORM", Substitution::kFirstForm);
  source = source + kNames + kSubstitutions + kLowRank;
  for (int stage = 0; stage < Substitution::kMostStages; ++stage) source += fmt::format("STAGE({})\n", stage);
  return source;
}

}  // namespace stanpede::targets::gpu
