/* An approximate inverse of K + ridge: a low-rank factor, and one of two approximations of
 * the Schur complement that it leaves. */
#pragma once

#include "solve/blocks.h"
#include "solve/build.h"

/* Starts as `{}`, with kr_low_rank_start on its `low_rank`. */
typedef struct {
  kr_low_rank low_rank;
  kr_stored whole; /* for `mixed`: all of the Schur complement, factored in fp32 */
  int64_t *whole_rows;
  kr_blocks blocks; /* for `cg` */
  kr_cells cells;
  kr_pool pool;
} kr_preconditioner;

/* Collective, as are all. Approximates no Schur complement if the complement is beyond fp32, unless
 * `room` more pivots mend that. */
bool kr_precondition_whole(kr_context *context, kr_preconditioner *self, kr_grid grid, bool full,
                           int64_t room);
bool kr_precondition_blocks(kr_context *context, kr_preconditioner *self, int64_t block_size);

void kr_preconditioner_drop_tail(kr_preconditioner *self);
void kr_preconditioner_release(kr_preconditioner *self);

/* In place. */
bool kr_preconditioner_apply(kr_context *context, const kr_preconditioner *self, double *vectors,
                             int64_t count);
