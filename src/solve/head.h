/* The head of the preconditioner: the first columns of a pivoted fp64 Cholesky factor of K + ridge.
 * What they leave on the other rows is the Schur complement, which the tail stands for. */
#ifndef KR_SOLVE_HEAD_H
#define KR_SOLVE_HEAD_H

#include "solve/system.h"

typedef enum { KR_RANDOM_PIVOTS, KR_LEVERAGE_SCORES } kr_pivoting;

enum { KR_CHUNK_WIDTH = 256, KR_CANDIDATES = 512 };

/* The columns chosen in one round. */
typedef struct {
  int64_t width;
  int64_t pivots[KR_CHUNK_WIDTH];
  double *corner; /* the factor on the pivots' own rows */
  kr_spread rows; /* on the others, in even shares; zero on these pivots and on earlier ones */
} kr_head_chunk;

typedef struct {
  const kr_system *system;
  kr_pivoting pivoting;
  int64_t size, chunk_count, rounds;
  kr_head_chunk *chunks;
  double *diagonal;       /* of K, for all rows */
  double *remaining;      /* the Schur complement's diagonal, for all rows; zero on pivots alone */
  double *weights;        /* by which rows are drawn */
  int64_t weighed_at;     /* the size when they were set */
  const double *emphasis; /* NULL, or factors of the weights */
  kr_pool pool;
} kr_head;

/* Collective, as are all. A head of no columns. Release it also after a failure. */
bool kr_head_start(kr_context *context, const kr_system *system, kr_pivoting pivoting,
                   kr_head *head);
void kr_head_release(kr_head *head);

/* Adds columns up to `size`, or until only rounding is left. */
bool kr_head_grow(kr_context *context, kr_head *head, int64_t size);

/* Adds the columns of these rows, but for those with only rounding left. */
bool kr_head_include(kr_context *context, kr_head *head, const int64_t *rows, int64_t count);

/* Appends a copy of a chunk's width and pivots, with room for the rest. NULL on failure. */
kr_head_chunk *kr_head_add_chunk(kr_context *context, kr_head *head, const kr_head_chunk *chunk);

/* Forward substitution, in place. It leaves on the other rows what interpolating the pivots' values
 * misses. `work` has KR_CHUNK_WIDTH doubles for each vector. */
void kr_head_forward(const kr_context *context, const kr_head *head, double *vectors, int64_t count,
                     double *work);

/* To the system's checkpoint; and, for a head of no columns, from it if it has one. */
void kr_head_offer(const kr_head *head);
bool kr_head_resume(kr_context *context, kr_head *head);

/* The mean over the other rows of what remains of the kernel's diagonal, in units of the ridge. */
double kr_head_excess(const kr_head *head);

#endif
