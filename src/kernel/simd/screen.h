/* The loops of kernel/screen.h. */
#pragma once

#include "kernel/screen.h"
#include "kernel/simd/vector.h"

enum { FLOATS = 2 * LANES, SCREEN_VECTORS = 3, SCREEN_ROWS = REGISTERS / 4 };

typedef float floats __attribute__((vector_size(FLOATS * sizeof(float))));

SPECIALIZED floats load_floats(const float *source) {
  floats value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

__attribute__((noinline)) static void report_passed(const kr_screening *job, int first_query,
                                                    int64_t first, const float *scores) {
  for (int64_t row = 0; row < SCREEN_ROWS; row++)
    for (int query = first_query; query < first_query + SCREEN_VECTORS * FLOATS;
         query += FLOATS, scores += FLOATS)
      if (any_lane((vector_bits)(load_floats(scores) > load_floats(job->bars + query))))
        for (int lane = 0; lane < FLOATS; lane++)
          if (scores[lane] > job->bars[query + lane])
            job->passed(job->user, query + lane, first + row);
}

SPECIALIZED void screen_tile(const kr_screening *job, int query, int64_t first) {
  floats scores[SCREEN_ROWS][SCREEN_VECTORS];
  int64_t width = job->width;
  const float *candidates = job->candidates + first * width, *queries = job->queries + query;
  UNROLLED for (int i = 0; i < SCREEN_ROWS; i++) {
    UNROLLED for (int v = 0; v < SCREEN_VECTORS; v++) scores[i][v] =
        job->offsets[first + i] - (floats){0};
  }
  for (int64_t k = 0; k < width; k++, queries += KR_SCREENED_QUERIES) {
    floats loaded[SCREEN_VECTORS];
    UNROLLED for (int64_t v = 0; v < SCREEN_VECTORS; v++) loaded[v] =
        load_floats(queries + v * FLOATS);
    UNROLLED for (int i = 0; i < SCREEN_ROWS; i++) {
      UNROLLED for (int v = 0; v < SCREEN_VECTORS; v++) scores[i][v] +=
          candidates[i * width + k] * loaded[v];
    }
  }
  vector_bits above = {};
  UNROLLED for (int64_t v = 0; v < SCREEN_VECTORS; v++) {
    floats best = scores[0][v];
    UNROLLED for (int i = 1; i < SCREEN_ROWS; i++) best = NATIVE_FLOAT_MAX(best, scores[i][v]);
    above |= (vector_bits)(best > load_floats(job->bars + query + v * FLOATS));
  }
  if (!any_lane(above))
    return;
  floats kept[SCREEN_ROWS][SCREEN_VECTORS];
  UNROLLED for (int i = 0; i < SCREEN_ROWS; i++) {
    UNROLLED for (int v = 0; v < SCREEN_VECTORS; v++) kept[i][v] = scores[i][v];
  }
  report_passed(job, query, first, (const float *)kept);
}

static void screen(const kr_screening *job) {
  for (int query = 0; query < KR_SCREENED_QUERIES; query += SCREEN_VECTORS * FLOATS)
    for (int64_t first = 0; first < job->count; first += SCREEN_ROWS)
      screen_tile(job, query, first);
}

SPECIALIZED float float_metric(bool manhattan, const float *a, const float *b, size_t length) {
  floats sums = {};
  for (size_t k = 0; k < length; k += FLOATS) {
    floats gap = load_floats(a + k) - load_floats(b + k);
    sums += manhattan ? (floats)((vector_pairs)gap & INT32_MAX) : gap * gap;
  }
  return NATIVE_FLOAT_SUM(sums);
}

static float float_squares(const void *a, const void *b, const void *length) {
  return float_metric(false, a, b, *(const size_t *)length);
}

static float float_gaps(const void *a, const void *b, const void *length) {
  return float_metric(true, a, b, *(const size_t *)length);
}
