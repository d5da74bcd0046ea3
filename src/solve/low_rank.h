/* The low-rank factor of the preconditioner: the first columns of a pivoted fp64 Cholesky factor of
 * K + ridge. What they leave on the other rows is the Schur complement, which the rest of
 * solve/preconditioner.h approximates. */
#pragma once

#include "solve/system.h"

typedef enum { KR_RANDOM_PIVOTS, KR_LEVERAGE_SCORES } kr_pivoting;

/* The most pivots that a round accepts, and the rows that it draws for them. */
enum { KR_CHUNK_WIDTH = 256, KR_CANDIDATES = 512 };

/* The columns chosen in one round. */
typedef struct {
  int64_t width;
  int64_t pivots[KR_CHUNK_WIDTH];
  double *corner;  /* the factor on the pivots' own rows */
  kr_sharded rows; /* on the others, divided evenly among the ranks; zero on these pivots and on
                      earlier ones */
} kr_low_rank_chunk;

typedef struct {
  const kr_system *system;
  kr_pivoting pivoting;
  int64_t size, chunk_count, rounds;
  kr_low_rank_chunk *chunks;
  double *diagonal;       /* of K, for all rows */
  double *remaining;      /* the Schur complement's diagonal, for all rows; zero on pivots alone */
  double *weights;        /* by which rows are drawn */
  int64_t weighed_at;     /* the size when they were set */
  const double *emphasis; /* NULL, or a factor for each weight, to favour some rows */
  kr_pool pool;
} kr_low_rank;

/* Collective, as are all. A low-rank factor of no columns. Release it also after a failure. */
bool kr_low_rank_start(kr_context *context, const kr_system *system, kr_pivoting pivoting,
                       kr_low_rank *low_rank);
void kr_low_rank_release(kr_low_rank *low_rank);

/* Adds columns up to `size`, or until only rounding is left. */
bool kr_low_rank_grow(kr_context *context, kr_low_rank *low_rank, int64_t size);

/* Adds the columns of these rows, except those that depend on earlier pivots up to rounding. */
bool kr_low_rank_include(kr_context *context, kr_low_rank *low_rank, const int64_t *rows,
                         int64_t count);

/* Appends a copy of a chunk's width and pivots, with its `corner` and `rows` allocated. NULL on
 * failure. */
kr_low_rank_chunk *kr_low_rank_add_chunk(kr_context *context, kr_low_rank *low_rank,
                                         const kr_low_rank_chunk *chunk);

/* Forward substitution, in place. The other rows are left with the residual of interpolating from
 * the pivots. `work` has KR_CHUNK_WIDTH doubles for each vector. */
void kr_low_rank_forward(const kr_context *context, const kr_low_rank *low_rank, double *vectors,
                         int64_t count, double *work);

/* The first hands the factor to the system's checkpoint, to save when it is due. The second fills
 * an empty factor from there, if one was saved. */
void kr_low_rank_offer(const kr_low_rank *low_rank);
bool kr_low_rank_resume(kr_context *context, kr_low_rank *low_rank);

/* The mean over the other rows of what remains of the kernel's diagonal, in units of the ridge. */
double kr_low_rank_excess(const kr_low_rank *low_rank);
