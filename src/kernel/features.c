#include "kernel/features.h"

#include "base/comm.h"
#include "base/random.h"

#include <math.h>

/* Up to this width the radial function costs more than direct differences do. */
enum { NARROW = 32 };
/* Expanding a distance errs by the rounding of the norms: this many roundings of K are allowed. */
constexpr double LARGEST_SCALED_NORM = 1e3;

typedef struct {
  kr_operator base;
  kr_packing packing;
  kr_feature_maps maps;
} features_operator;

static kr_packing packing_of(const kr_operator *self) {
  return ((const features_operator *)self)->packing;
}

static int64_t longest(const kr_piece *pieces, int64_t count) {
  int64_t length = 0;
  for (int64_t i = 0; i < count; i++)
    length = kr_max(length, pieces[i].length);
  return length;
}

static int64_t packed_size(const kr_operator *self, const kr_piece *pieces, int64_t count) {
  return kr_packed_size(packing_of(self), count, longest(pieces, count));
}

static void pack(const kr_operator *self, const kr_piece *pieces, int64_t count, double *block,
                 double *scratch) {
  (void)scratch;
  kr_packed *packed = kr_packed_start(packing_of(self), count, longest(pieces, count), block);
  for (int64_t i = 0; i < count; i++)
    kr_packed_set(packing_of(self), packed, i, pieces[i].record, pieces[i].length);
}

static void fill(const kr_operator *self, const void *rows, const void *columns, double *tile,
                 int64_t stride, double *scratch) {
  (void)scratch;
  self->tiles->kernel(self->kernel, ((const features_operator *)self)->maps, rows, columns, tile,
                      stride);
}

kr_operator_cost kr_features_cost(double length, double shared) {
  double entry = 2.8 * shared + 62;
  return (kr_operator_cost){entry, entry + 5, length + 1, 1, 0, 0, false};
}

static int64_t count_nonzero(const double *record, int64_t length) {
  int64_t count = 0;
  for (int64_t j = 0; j < length; j++)
    count += record[j] != 0;
  return count;
}

kr_operator *kr_features_operator(kr_context *context, kr_kernel kernel, kr_feature_maps maps,
                                  const kr_sharded *training) {
  features_operator *self = kr_allocate(context, 2, sizeof *self); /* and its rough twin */
  if (!kr_agree(context)) {
    kr_free(self);
    return nullptr;
  }
  kr_metric metric = kernel.function->metric;
  int64_t width = 0, lengths = 0, nonzero = 0;
  double largest_norm = 0;
  bool has_negative = false;
  for (int64_t i = 0; i < training->local.count; i++) {
    const double *record = kr_record(&training->local, i);
    int64_t length = kr_record_length(&training->local, i);
    largest_norm = fmax(largest_norm, kr_norm(metric, record, length));
    width = kr_max(width, length);
    lengths += length;
    nonzero += count_nonzero(record, length);
    for (int64_t j = 0; metric == KR_MANHATTAN && j < length; j++)
      has_negative |= record[j] < 0;
  }
  width = kr_largest(context, width);
  kr_maximize(context, &largest_norm, 1);

  bool expanded = !kr_largest(context, has_negative) && width > NARROW && maps.count == 1 &&
                  !kr_is_distance(kernel.function->radial) &&
                  largest_norm * kr_kernel_rate(kernel) <= LARGEST_SCALED_NORM;
  double samples = (double)kr_max(training->total, 1);
  double length = expanded ? (double)kr_total(context, lengths) / samples : (double)width;
  double shared = expanded ? (double)kr_total(context, nonzero) / samples : length;
  *self = (features_operator){
      .base = {.packed_size = packed_size,
               .pack = pack,
               .fill = fill,
               .is_euclidean = metric == KR_SQUARED_EUCLIDEAN && maps.count == 1,
               .has_unit_diagonal = maps.count == 1 && !kr_is_distance(kernel.function->radial),
               .tiles = kr_tiles_for(kr_simd_level()),
               .kernel = kernel,
               .cost = kr_features_cost(length, shared)},
      .packing = {metric, expanded, width, 0},
      .maps = maps};
  self->base.cost.fill *= (double)maps.count;
  self->base.cost.multiply *= (double)maps.count;
  self->base.cost.is_manhattan = metric == KR_MANHATTAN;
  if (expanded && metric == KR_MANHATTAN && largest_norm > 1e-100) {
    self->base.cost.rough = shared + 67;
    self[1] = self[0];
    self[1].packing.quantum = largest_norm / 2e9;
    self->base.rough = &self[1].base;
  }
  return &self->base;
}

double kr_features_sort_key(const double *record, int64_t length) {
  uint64_t edges = 0;
  for (int64_t j = 1; j < length; j++)
    if ((record[j] == 0) != (record[j - 1] == 0))
      edges = kr_hash(edges, (uint64_t)j);
  return (double)count_nonzero(record, length) + kr_uniform(edges, 0);
}

void kr_measure_features(const kr_context *context, const kr_sharded *records, int64_t width,
                         double *moments) {
  double *means = moments, *variances = means + width, *lows = variances + width;
  double share = 1 / (double)records->total;
  int64_t shortest = width;
  for (int64_t j = 0; j < width; j++)
    lows[j] = -INFINITY;
  for (int64_t i = 0; i < records->local.count; i++) {
    const double *record = kr_record(&records->local, i);
    int64_t length = kr_record_length(&records->local, i);
    shortest = kr_min(shortest, length);
    for (int64_t j = 0; j < length; j++) {
      means[j] += share * record[j];
      lows[j] = -record[j] > lows[j] ? -record[j] : lows[j];
    }
  }
  for (int64_t j = shortest; j < width; j++)
    lows[j] = fmax(lows[j], 0);
  kr_sum(context, means, width);
  kr_maximize(context, lows, width);
  for (int64_t i = 0; i < records->local.count; i++) {
    const double *record = kr_record(&records->local, i);
    int64_t length = kr_record_length(&records->local, i);
    for (int64_t j = 0; j < width; j++) {
      double deviation = (j < length ? record[j] : 0) - means[j];
      variances[j] += share * deviation * deviation;
    }
  }
  kr_sum(context, variances, width);
}
