/* The best fit to all the rows among the sums of the kernel at a few centres.
 *
 * With L the Cholesky factor of the centres' own matrix, each row becomes the features L^-1 k, and
 * a ridge regression on those is as well conditioned as the exact problem. The rows stream through.
 */
#pragma once

#include "solve/low_rank.h"

enum { KR_CANDIDATES_FOR_A_CENTER = 3, KR_ROWS_IN_A_STEP = 1024 };

/* The candidates' own labels, if they have any. */
typedef struct {
  int64_t count;
  double *labels, *weights; /* candidates x count, and one for each candidate */
} kr_guide;

/* Collective, as are all. Lists up to `*count` of the candidates, whose value rows a low-rank
 * factor takes as its pivots; fewer if only rounding is left. */
bool kr_choose_centers(kr_context *context, const kr_operator *op, const kr_sharded *candidates,
                       const kr_guide *guide, kr_pivoting pivoting, uint64_t seed, int64_t *count,
                       int64_t *centers);

/* x is centres x labels. If `sketch` is fewer than the rows, so many of them precondition conjugate
 * gradients. */
bool kr_solve_nystrom(kr_context *context, const kr_system *system, kr_rows centers, int64_t sketch,
                      double *x, kr_outcome *outcome);

/* What a pass costs for each entry, beside filling it. */
enum { KR_PASSING_FLOPS = 30 };
