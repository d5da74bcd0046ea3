/* An approximate inverse of K + ridge: a head, and one of two tails. */
#ifndef KR_SOLVE_PRECONDITIONER_H
#define KR_SOLVE_PRECONDITIONER_H

#include "solve/blocks.h"
#include "solve/build.h"

/* Starts as `{}`, with kr_head_start on its head. */
typedef struct {
  kr_head head;
  kr_stored whole; /* the tail of `mixed`: all of the Schur complement, factored in fp32 */
  int64_t *whole_rows;
  kr_blocks blocks; /* the tail of `cg` */
  kr_cells cells;
  kr_pool pool;
} kr_preconditioner;

/* Collective, as are all. Leaves no tail if the complement is beyond fp32, unless `room` more
 * pivots mend that. */
bool kr_precondition_whole(kr_context *context, kr_preconditioner *self, kr_grid grid, bool full,
                           int64_t room);
bool kr_precondition_blocks(kr_context *context, kr_preconditioner *self, int64_t block_size);

void kr_preconditioner_drop_tail(kr_preconditioner *self);
void kr_preconditioner_release(kr_preconditioner *self);

/* In place. */
bool kr_preconditioner_apply(kr_context *context, const kr_preconditioner *self, double *vectors,
                             int64_t count);

#endif
