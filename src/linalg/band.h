/* A symmetric matrix on one rank as Q B Q^T, with Q orthogonal and B banded. That takes four times
 * as long as a factorisation with its inverse; each shift of the diagonal is then nearly free. */
#pragma once

#include "base/memory.h"

typedef struct {
  int64_t order, width, stride;
  double *turned; /* Q^T, in the place of the matrix */
  double *band;   /* as LAPACK stores it */
} kr_band;

int64_t kr_band_width(int64_t order);

/* From the lower triangle of a full array, which becomes `turned`. The band is in the pool. */
bool kr_band_reduce(kr_context *context, kr_pool *pool, int64_t order, double *matrix,
                    int64_t stride, kr_band *band);

/* In doubles. */
static inline int64_t kr_band_factor_size(int64_t order) {
  return 2 * kr_band_width(order) * kr_round_up(order, kr_band_width(order));
}

/* L L^T = B + shift. Returns its log determinant, or NaN if it is not positive definite. */
double kr_band_factor(const kr_band *band, double shift, double *factor);

/* X = op(L)^-1 X for `count` columns, with `op` 'N' or 'T'. */
void kr_band_solve(const kr_band *band, const double *factor, char op, int64_t count, double *x,
                   int64_t stride);
