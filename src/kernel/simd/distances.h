/* Register tiles of distances between packed feature vectors. */
#pragma once

#include "base/memory.h"
#include "kernel/packed.h"
#include "kernel/simd/vector.h"

#include <float.h>

enum { TILE_ROWS = 2 * LANES, TILE_COLUMNS = REGISTERS / 4 };

typedef enum { DIFFERENCES, EXPANDED, ROUNDED } tile_form;

typedef struct {
  vector sums[TILE_COLUMNS][2];
} register_tile;

SPECIALIZED void add_feature(kr_metric metric, tile_form form, const double *rows,
                             const double *columns, register_tile *tile) {
  bool expanded = form != DIFFERENCES;
  vector a[2] = {load(rows), load(rows + LANES)};
  UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) {
    vector b = form == ROUNDED ? splat_bits(columns + j) : splat(columns[j]);
    UNROLLED for (int i = 0; i < 2; i++) {
      if (form == ROUNDED)
        tile->sums[j][i] = add_least_pairs(tile->sums[j][i], a[i], b);
      else if (metric == KR_MANHATTAN)
        tile->sums[j][i] += expanded ? vector_min(a[i], b) : vector_abs(a[i] - b);
      else
        tile->sums[j][i] += expanded ? a[i] * b : (a[i] - b) * (a[i] - b);
    }
  }
}

SPECIALIZED void distance_tile(kr_metric metric, tile_form form, const int32_t *map,
                               const kr_packed *rows, int64_t row, const kr_packed *columns,
                               int64_t column, double *out, int64_t stride) {
  const double *a = kr_packed_features(rows, row), *b = kr_packed_features(columns, column);
  bool expanded = form != DIFFERENCES;
  int64_t group = rows->group; /* not a constant, which would unroll and spill the sums */
  register_tile tile;
  UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) tile.sums[j][0] = tile.sums[j][1] = splat(0);
  if (expanded) {
    const uint64_t *a_masks = kr_packed_masks(rows, row);
    const uint64_t *b_masks = kr_packed_masks(columns, column);
    int64_t words = kr_divide_up(kr_min(rows->length, columns->length), 64 * group);
    for (int64_t word = 0; word < words; word++)
      for (uint64_t shared = a_masks[word] & b_masks[word]; shared; shared &= shared - 1) {
        int64_t first = (64 * word + __builtin_ctzll(shared)) * group * KR_PANEL;
        for (int64_t k = 0; k < group; k++)
          add_feature(metric, form, a + first + k * KR_PANEL, b + first + k * KR_PANEL, &tile);
      }
  } else {
    for (int64_t k = 0; k < rows->length; k++)
      add_feature(metric, form, a + k * KR_PANEL, b + (map ? map[k] : k) * KR_PANEL, &tile);
  }
  const double *a_norms = kr_packed_norm(rows, row), *b_norms = kr_packed_norm(columns, column);
  UNROLLED for (int64_t j = 0; j < TILE_COLUMNS; j++) {
    UNROLLED for (int64_t i = 0; i < 2; i++) {
      vector norms = load(a_norms + i * LANES) + b_norms[j];
      vector sums = form == ROUNDED ? rows->quantum * pair_sums(tile.sums[j][i]) : tile.sums[j][i];
      vector distance = expanded ? norms - 2 * sums : norms + sums;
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
    if (rows->quantum > 0)
      distance_tile(KR_MANHATTAN, ROUNDED, nullptr, rows, row + i, columns, column, out + i,
                    stride);
    else if (metric == KR_MANHATTAN && rows->expanded)
      distance_tile(KR_MANHATTAN, EXPANDED, nullptr, rows, row + i, columns, column, out + i,
                    stride);
    else if (metric == KR_MANHATTAN)
      distance_tile(KR_MANHATTAN, DIFFERENCES, map, rows, row + i, columns, column, out + i,
                    stride);
    else if (rows->expanded)
      distance_tile(KR_SQUARED_EUCLIDEAN, EXPANDED, nullptr, rows, row + i, columns, column,
                    out + i, stride);
    else
      distance_tile(KR_SQUARED_EUCLIDEAN, DIFFERENCES, map, rows, row + i, columns, column, out + i,
                    stride);
}
