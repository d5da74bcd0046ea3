/* Register tiles of distances between packed feature vectors. */
#ifndef KR_KERNEL_SIMD_DISTANCES_H
#define KR_KERNEL_SIMD_DISTANCES_H

#include "base/memory.h"
#include "kernel/packed.h"
#include "kernel/simd/vector.h"

#include <float.h>

enum { TILE_ROWS = 2 * LANES, TILE_COLUMNS = REGISTERS / 4 };

typedef struct {
  vector sums[TILE_COLUMNS][2];
} register_tile;

SPECIALIZED void add_feature(kr_metric metric, bool expanded, const double *rows,
                             const double *columns, register_tile *tile) {
  vector a[2] = {load(rows), load(rows + LANES)};
  UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) {
    vector b = splat(columns[j]);
    UNROLLED for (int i = 0; i < 2; i++) {
      if (metric == KR_MANHATTAN)
        tile->sums[j][i] += expanded ? vector_min(a[i], b) : vector_abs(a[i] - b);
      else
        tile->sums[j][i] += expanded ? a[i] * b : (a[i] - b) * (a[i] - b);
    }
  }
}

SPECIALIZED void distance_tile(kr_metric metric, bool expanded, const int32_t *map,
                               const kr_packed *rows, int64_t row, const kr_packed *columns,
                               int64_t column, double *out, int64_t stride) {
  const double *a = kr_packed_features(rows, row), *b = kr_packed_features(columns, column);
  register_tile tile;
  UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) tile.sums[j][0] = tile.sums[j][1] = splat(0);
  if (expanded) {
    const uint64_t *a_masks = kr_packed_masks(rows, row);
    const uint64_t *b_masks = kr_packed_masks(columns, column);
    int64_t words = kr_divide_up(kr_min(rows->length, columns->length), 64L * KR_FEATURE_GROUP);
    for (int64_t word = 0; word < words; word++)
      for (uint64_t shared = a_masks[word] & b_masks[word]; shared; shared &= shared - 1) {
        int64_t first = (64 * word + __builtin_ctzll(shared)) * KR_FEATURE_GROUP * KR_PANEL;
        _Pragma("GCC unroll 1") for (int64_t k = 0; k < KR_FEATURE_GROUP; k++)
            add_feature(metric, true, a + first + k * KR_PANEL, b + first + k * KR_PANEL, &tile);
      }
  } else {
    for (int64_t k = 0; k < rows->length; k++)
      add_feature(metric, false, a + k * KR_PANEL, b + (map ? map[k] : k) * KR_PANEL, &tile);
  }
  const double *a_norms = kr_packed_norm(rows, row), *b_norms = kr_packed_norm(columns, column);
  UNROLLED for (int64_t j = 0; j < TILE_COLUMNS; j++) {
    UNROLLED for (int64_t i = 0; i < 2; i++) {
      vector norms = load(a_norms + i * LANES) + b_norms[j];
      vector distance = expanded ? norms - 2 * tile.sums[j][i] : norms + tile.sums[j][i];
      if (expanded) /* what is left of equal vectors is rounding */
        distance = where(~(distance < 8 * DBL_EPSILON * norms), distance);
      store(out + j * stride + i * LANES, distance);
    }
  }
}

/* The metric between `count` rows from `row` and TILE_COLUMNS columns from `column`. Writes whole
 * register tiles. `map`, unless NULL, permutes the features of the columns. */
static void distance_strip(kr_metric metric, const int32_t *map, const kr_packed *rows, int64_t row,
                           int64_t count, const kr_packed *columns, int64_t column, double *out,
                           int64_t stride) {
  for (int64_t i = 0; i < count; i += TILE_ROWS)
    if (metric == KR_MANHATTAN && rows->expanded)
      distance_tile(KR_MANHATTAN, true, NULL, rows, row + i, columns, column, out + i, stride);
    else if (metric == KR_MANHATTAN)
      distance_tile(KR_MANHATTAN, false, map, rows, row + i, columns, column, out + i, stride);
    else if (rows->expanded)
      distance_tile(KR_SQUARED_EUCLIDEAN, true, NULL, rows, row + i, columns, column, out + i,
                    stride);
    else
      distance_tile(KR_SQUARED_EUCLIDEAN, false, map, rows, row + i, columns, column, out + i,
                    stride);
}

#endif
