/* Every instruction set that this processor runs, against scalar formulas, on seeded shapes. */
#include "checks.h"

#include "base/memory.h"
#include "base/random.h"
#include "kernel/tiles.h"

#include <string.h>

enum { MOST = 40, WIDEST = 600, TRIALS = 60, STRIDE = MOST + 1 };

typedef struct {
  int64_t count, lengths[MOST];
  double features[MOST][WIDEST + 1];
  alignas(64) double memory[(MOST + KR_PANEL) * (WIDEST + 32)];
} side;

/* Ragged, with runs of zeros. Queries may be negative, and one feature too long. */
static const kr_packed *make_side(uint64_t seed, kr_packing packing, bool is_query, side *self) {
  self->count = 1 + (int64_t)(kr_hash(seed, 0) % MOST);
  memset(self->features, 0, sizeof self->features);
  kr_packed *packed = kr_packed_start(packing, self->count, packing.width, self->memory);
  for (int64_t i = 0; i < self->count; i++) {
    uint64_t own = kr_hash(seed, (uint64_t)i + 1);
    self->lengths[i] = (int64_t)(own % (uint64_t)(packing.width + 1 + is_query));
    for (int64_t k = 0; k < self->lengths[i]; k++)
      if (kr_hash(seed, (uint64_t)k / 6) % 3)
        self->features[i][k] = kr_uniform(own, (uint64_t)k) - (is_query ? 0.3 : 0);
    kr_packed_set(packing, packed, i, self->features[i], self->lengths[i]);
  }
  return packed;
}

static double scalar_kernel(const char *name, double sigma, const double *a, const double *b) {
  double squares = 0, sum = 0;
  for (int k = 0; k <= WIDEST; k++) {
    squares += (a[k] - b[k]) * (a[k] - b[k]);
    sum += fabs(a[k] - b[k]);
  }
  double r = sqrt(squares) / sigma;
  if (strcmp(name, "matern32") == 0)
    return (1 + sqrt(3) * r) * exp(-sqrt(3) * r);
  if (strcmp(name, "matern52") == 0)
    return (1 + sqrt(5) * r + 5 * r * r / 3) * exp(-sqrt(5) * r);
  return exp(strcmp(name, "gaussian") == 0 ? -r * r / 2 : -sum / sigma);
}

static void kernels_equal_their_formulas(void **state) {
  (void)state;
  enum { COMPUTED = KR_FUNCTION_COUNT - 1 };
  static side rows, columns;
  for (int level = 0; level <= kr_widest_simd(); level++)
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
      const kr_function *function = &kr_functions[trial % COMPUTED];
      uint64_t form = trial / COMPUTED % 3;
      bool rounds = form == 2 && function->metric == KR_MANHATTAN;
      kr_packing packing = {function->metric, form > 0, 1 + (int64_t)(kr_hash(1, trial) % WIDEST),
                            rounds ? WIDEST / 1e9 : 0};
      double sigma =
          function->metric == KR_MANHATTAN ? (double)packing.width : sqrt((double)packing.width);
      double tile[STRIDE * STRIDE] = {};
      kr_tiles_for(level)->kernel((kr_kernel){function, sigma}, (kr_feature_maps){.count = 1},
                                  make_side(2 * trial, packing, !rounds, &rows),
                                  make_side(2 * trial + 1, packing, false, &columns), tile, STRIDE);
      for (int64_t j = 0; j < STRIDE; j++)
        for (int64_t i = 0; i < STRIDE; i++)
          if (i < rows.count && j < columns.count)
            assert_near(tile[i + j * STRIDE],
                        scalar_kernel(function->name, sigma, rows.features[i], columns.features[j]),
                        1e-14 + packing.quantum);
          else
            assert_near(tile[i + j * STRIDE], 0, 0);
    }
}

static void a_tile_is_applied_both_ways(void **state) {
  (void)state;
  double tile[STRIDE * MOST], x[MOST];
  for (uint64_t i = 0; i < KR_COUNT(tile); i++)
    x[i % MOST] = 1 - (tile[i] = kr_uniform(3, i));
  for (int level = 0; level <= kr_widest_simd(); level++)
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
      int64_t rows = (int64_t)(kr_hash(4, trial) % MOST),
              columns = (int64_t)(kr_hash(5, trial) % MOST);
      double forth[MOST] = {}, back[MOST] = {};
      kr_tiles_for(level)->apply(tile, STRIDE, rows, columns, (kr_flow){x, forth},
                                 (kr_flow){x, back});
      for (int64_t j = 0; j < columns; j++)
        for (int64_t i = 0; i < rows; i++) {
          forth[i] -= tile[i + j * STRIDE] * x[j];
          back[j] -= tile[i + j * STRIDE] * x[i];
        }
      for (int i = 0; i < MOST; i++)
        assert_near(fabs(forth[i]) + fabs(back[i]), 0, 1e-13);
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(kernels_equal_their_formulas),
                                     cmocka_unit_test(a_tile_is_applied_both_ways)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
