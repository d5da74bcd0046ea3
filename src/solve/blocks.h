/* The second part of the preconditioner of `cg`: a sparse inverse factor of the Schur complement.
 * The rows are put in a sequence of compact blocks, and each block is conditioned on its nearest
 * earlier rows (a block Vecchia approximation). Each block lives on one rank, and none waits for
 * another. */
#pragma once

#include "neighbors/cells.h"
#include "solve/low_rank.h"

enum { KR_CANDIDATES_PER_NEIGHBOR = 8 };

typedef struct {
  int64_t count, own; /* the block's own rows come last */
  int64_t *rows;
  double *factor; /* count x own; the block's part of the inverse is this times its transpose */
} kr_block;

/* Starts as `{}`. */
typedef struct {
  int64_t count; /* on this rank */
  int64_t longest;
  kr_block *blocks;
  kr_pool pool;
} kr_blocks;

/* Collective. Blocks of about `size` rows, each with up to as many neighbours. */
bool kr_blocks_build(kr_context *context, const kr_low_rank *low_rank, const kr_cells *cells,
                     int64_t size, kr_blocks *blocks);
void kr_blocks_release(kr_blocks *blocks);

/* Collective. Applies the inverse in place, on the rows that are not the low-rank factor's pivots.
 */
bool kr_blocks_solve(kr_context *context, const kr_blocks *blocks, const kr_low_rank *low_rank,
                     double *vectors, int64_t count);
