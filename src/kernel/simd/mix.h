/* Products of small matrices. Most are too small to repay a call of the BLAS, which may also
 * allocate and start threads. */
#pragma once

#include "kernel/simd/vector.h"
#include "kernel/tiles.h"

enum { MIX_ROWS = REGISTERS / 4, MIX_VECTORS = 3 };

/* Each row of `out` may start from a multiple of a row of these, at the same step. */
typedef struct {
  const double *scales, *rows;
} mix_start;

SPECIALIZED void mix_tile(int rows, int vectors, const kr_mixture *job, mix_start start,
                          int64_t row, int64_t at) {
  vector sums[MIX_ROWS][MIX_VECTORS];
  double *out = job->out + row * job->out_step + at;
  const double *factors = job->factors + row * job->row_step, *terms = job->vectors + at;
  int64_t out_step = job->out_step, row_step = job->row_step;
  UNROLLED for (int64_t i = 0; i < rows; i++) {
    UNROLLED for (int64_t v = 0; v < vectors; v++) sums[i][v] =
        job->adds ? load(out + i * out_step + v * LANES) : splat(0);
  }
  if (start.rows)
    UNROLLED for (int64_t i = 0; i < rows; i++) {
      UNROLLED for (int64_t v = 0; v < vectors; v++) sums[i][v] +=
          start.scales[row + i] * load(start.rows + (row + i) * out_step + at + v * LANES);
    }
  for (int64_t k = 0; k < job->depth; k++, factors += job->depth_step, terms += job->vector_step) {
    vector loaded[MIX_VECTORS];
    UNROLLED for (int64_t v = 0; v < vectors; v++) loaded[v] = load(terms + v * LANES);
    UNROLLED for (int64_t i = 0; i < rows; i++) {
      vector factor = splat(factors[i * row_step]);
      UNROLLED for (int v = 0; v < vectors; v++) sums[i][v] += factor * loaded[v];
    }
  }
  UNROLLED for (int64_t i = 0; i < rows; i++) {
    UNROLLED for (int64_t v = 0; v < vectors; v++)
        store(out + i * out_step + v * LANES, sums[i][v]);
  }
}

SPECIALIZED void mix_strip(int vectors, const kr_mixture *job, mix_start start, int64_t at) {
  int64_t row = 0;
  for (; row + MIX_ROWS <= job->rows; row += MIX_ROWS)
    mix_tile(MIX_ROWS, vectors, job, start, row, at);
  for (; row + 4 <= job->rows && job->rows - row != 6; row += 4)
    mix_tile(4, vectors, job, start, row, at);
  for (; row + 3 <= job->rows; row += 3)
    mix_tile(3, vectors, job, start, row, at);
  if (job->rows - row == 2)
    mix_tile(2, vectors, job, start, row, at);
  else if (job->rows - row == 1)
    mix_tile(1, vectors, job, start, row, at);
}

SPECIALIZED void mix_from(const kr_mixture *job, mix_start start) {
  for (int64_t at = 0, step; at < job->width; at += step * LANES) {
    int64_t left = (job->width - at) / LANES;
    step = left == 1 ? 1 : left == 2 || left == 4 ? 2 : MIX_VECTORS;
    if (step == MIX_VECTORS)
      mix_strip(MIX_VECTORS, job, start, at);
    else if (step == 2)
      mix_strip(2, job, start, at);
    else
      mix_strip(1, job, start, at);
  }
}

static void mix(const kr_mixture *job) {
  mix_from(job, (mix_start){0});
}
