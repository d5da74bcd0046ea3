/* Compiled once for each instruction set, with KR_SIMD as its name. */
#include "kernel/tiles.h"

#include "kernel/simd/distances.h"
#include "kernel/simd/mix.h"
#include "kernel/simd/radial.h"
#include "kernel/simd/screen.h"

/* A strip of distances stays in the first cache, and the rows that it comes from in the second. */
enum { STRIP_ROWS = 256, CACHED_FEATURES = 48 << 10 };

/* Over the images under a symmetry, a kernel is their mean and a distance their least. */
SPECIALIZED vector join_image(kr_radial radial, double share, vector so_far, vector value) {
  return kr_is_distance(radial) ? vector_min(so_far, value) : so_far + share * value;
}

SPECIALIZED void radial_column(kr_radial radial, double rate, double share, bool first,
                               const double *distances, int64_t count, double *values) {
  vector start = splat(kr_is_distance(radial) ? INFINITY : -0.0);
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    vector value = radial_at(radial, rate * load(distances + i)).value;
    store(values + i, join_image(radial, share, first ? start : load(values + i), value));
  }
  if (i == count)
    return;
  double last[LANES];
  store(last, start);
  for (int lane = 0; !first && i + lane < count; lane++)
    last[lane] = values[i + lane];
  store(last,
        join_image(radial, share, load(last), radial_at(radial, rate * load(distances + i)).value));
  for (int lane = 0; i + lane < count; lane++)
    values[i + lane] = last[lane];
}

static void radial_derivatives(kr_kernel kernel, int64_t count, double *distances) {
  double rate = kr_kernel_rate(kernel);
  for (int64_t i = 0; i < count; i += LANES)
    store(distances + i,
          rate * radial_at(kernel.function->radial, rate * load(distances + i)).slope);
}

static void kernel_tile(kr_kernel kernel, kr_feature_maps maps, const kr_packed *rows,
                        const kr_packed *columns, double *tile, int64_t stride) {
  alignas(64) double strip[TILE_COLUMNS][STRIP_ROWS];
  double rate = kr_kernel_rate(kernel), share = 1 / (double)maps.count;
  kr_radial radial = kernel.function->radial;
  int64_t step =
      kr_min(STRIP_ROWS, kr_round_up(CACHED_FEATURES / (rows->length + 1) + 1, KR_PANEL));
  for (int64_t row = 0; row < rows->count; row += step)
    for (int64_t column = 0; column < columns->count; column += TILE_COLUMNS)
      for (int64_t g = 0; g < maps.count; g++) {
        int64_t count = kr_min(step, rows->count - row);
        distance_strip(kernel.function->metric, g ? maps.maps + g * maps.width : nullptr, rows, row,
                       count, columns, column, (double *)strip, STRIP_ROWS);
        for (int64_t j = 0; j < kr_min(TILE_COLUMNS, columns->count - column); j++) {
          double *values = tile + row + (column + j) * stride;
          if (radial == KR_EXPONENTIAL && maps.count == 1)
            radial_column(KR_EXPONENTIAL, rate, 1, true, strip[j], count, values);
          else
            radial_column(radial, rate, share, g == 0, strip[j], count, values);
        }
      }
}

SPECIALIZED void apply_columns(int columns, bool both, const double *tile, int64_t stride,
                               int64_t rows, int64_t first, kr_flow forth, kr_flow back) {
  vector weights[8], sums[8];
  tile += first * stride;
  UNROLLED for (int j = 0; j < columns; j++) {
    weights[j] = splat(forth.from[first + j]);
    sums[j] = splat(0);
  }
  int64_t i = 0;
  for (; i + LANES <= rows; i += LANES) {
    vector total = splat(0), weight = both ? load(back.from + i) : total;
    UNROLLED for (int j = 0; j < columns; j++) {
      vector entries = load(tile + i + j * stride);
      total += entries * weights[j];
      sums[j] += entries * weight;
    }
    store(forth.to + i, load(forth.to + i) + total);
  }
  UNROLLED for (int j = 0; j < columns; j++) {
    double sum = vector_sum(sums[j]);
    for (int64_t rest = i; rest < rows; rest++) {
      forth.to[rest] += tile[rest + j * stride] * forth.from[first + j];
      sum += both ? tile[rest + j * stride] * back.from[rest] : 0;
    }
    if (both)
      back.to[first + j] += sum;
  }
}

static void apply_tile(const double *tile, int64_t stride, int64_t rows, int64_t columns,
                       kr_flow forth, kr_flow back) {
  enum { TOGETHER = REGISTERS / 4 };
  int64_t j = 0;
  for (; j + TOGETHER <= columns; j += TOGETHER)
    if (back.from)
      apply_columns(TOGETHER, true, tile, stride, rows, j, forth, back);
    else
      apply_columns(TOGETHER, false, tile, stride, rows, j, forth, back);
  for (; j < columns; j++)
    apply_columns(1, back.from != nullptr, tile, stride, rows, j, forth, back);
}

const kr_tiles KR_SIMD_TABLE(kr_tiles_for) = {
    kernel_tile, radial_derivatives, apply_tile, mix, screen, {float_squares, float_gaps}};
