/* The kernel operator: all that solvers know of a model.
 *
 * A sample is a record of doubles that only its operator understands, and owns some rows of K. An
 * operator packs rows into blocks, and works on pairs of blocks on one thread, without allocating.
 */
#pragma once

#include "base/memory.h"
#include "base/sort.h"
#include "data/sharded.h"
#include "kernel/tiles.h"

/* As `first_row`: the row of the sample's value, whichever rows it owns. */
enum { KR_VALUE_ROW = -1 };

/* Consecutive rows of one sample. */
typedef struct {
  const double *record;
  int64_t length;
  int64_t first_row, row_count;
} kr_piece;

/* What an operator costs. Time is in the flops that a matrix product would do meanwhile. */
typedef struct {
  double fill, multiply;   /* for each entry of K */
  double row_size;         /* doubles of record, and as many packed, for each row */
  int64_t rows_per_sample; /* as a rule: blocks that are multiples of it split few samples */
  double rough;            /* `multiply` of the rough operator, or zero */
  double atoms;            /* of a mean sample, if the kernel is a sum over them; else zero */
  bool is_manhattan;
} kr_operator_cost;

/* The rows of a set of samples, or a selection from them. A view: it owns nothing. */
typedef struct {
  const kr_sharded *records;
  const int64_t *starts; /* the first row of every sample, and the total; NULL for values alone */
  const int64_t *list;   /* NULL for all the rows in order */
  int64_t count;
} kr_rows;

typedef struct kr_operator kr_operator;

/* The first member of each kind of operator, which is one allocation. */
struct kr_operator {
  /* NULL if every sample has one row. */
  int64_t (*row_count)(const kr_operator *self, const double *record);
  /* Doubles, in whole cache lines. */
  int64_t (*packed_size)(const kr_operator *self, const kr_piece *pieces, int64_t count);
  void (*pack)(const kr_operator *self, const kr_piece *pieces, int64_t count, double *block,
               double *scratch);
  void (*fill)(const kr_operator *self, const void *rows, const void *columns, double *tile,
               int64_t stride, double *scratch);
  /* NULL, unless products are cheaper than filling tiles: then an operator with blocks of its own,
   * whose `multiply` does what kr_tiles.apply would. */
  const kr_operator *for_products;
  void (*multiply)(const kr_operator *self, const void *rows, const void *columns, kr_flow forth,
                   kr_flow back, double *scratch);
  /* NULL, or a faster operator for the training samples, whose features it rounds to 31 bits of the
   * largest norm. Its K is still a kernel matrix, so an iteration can use it until the last check.
   */
  const kr_operator *rough;
  /* NULL, unless whole products are cheaper still: then it does what kr_product would. */
  bool (*product)(kr_context *context, const kr_operator *self, kr_rows rows, kr_rows columns,
                  const double *x, double *y);
  int64_t scratch_size, pack_scratch_size; /* doubles */
  bool has_unit_diagonal;                  /* as a kernel on plain features has, for any sample */
  bool is_euclidean; /* it depends on the plain distance between its records alone */
  const kr_tiles *tiles;
  kr_kernel kernel;
  kr_operator_cost cost;
};

/* Collective. All the rows of these samples, with `starts` in the pool. */
bool kr_rows_of(kr_context *context, kr_pool *pool, const kr_operator *op,
                const kr_sharded *records, kr_rows *rows);

static inline kr_rows kr_rows_select(kr_rows rows, const int64_t *list, int64_t count) {
  return (kr_rows){rows.records, rows.starts, list, count};
}

static inline kr_rows kr_value_rows(const kr_sharded *records) {
  return (kr_rows){.records = records, .count = records->total};
}

static inline int64_t kr_row_at(kr_rows rows, int64_t position) {
  return rows.list ? rows.list[position] : position;
}

static inline int64_t kr_first_row(kr_rows rows, int64_t sample) {
  return rows.starts ? rows.starts[sample] : sample;
}

static inline int64_t kr_sample_of(kr_rows rows, int64_t row) {
  return rows.starts ? kr_interval_of(rows.starts, rows.records->total, row) : row;
}

/* Lists the rows of some samples, and returns their number. */
int64_t kr_list_rows(kr_rows rows, const int64_t *samples, int64_t count, int64_t *list);

/* Rows brought to this rank and packed in blocks. Starts as `{}`; loading again reuses memory. */
typedef struct {
  kr_ragged blocks, records;
  int64_t count;
} kr_strip;

/* Collective. Each rank names its own rows. */
bool kr_strip_load(kr_context *context, const kr_operator *op, kr_rows rows, int64_t block,
                   kr_strip *strip);
void kr_strip_release(kr_strip *strip);

/* Each thread's scratch, and `extra` doubles after it, at steps of `*step`. */
double *kr_operator_scratch(kr_context *context, kr_pool *pool, const kr_operator *op,
                            int64_t extra, int64_t *step);

/* Collective. The diagonal of K for all rows, on every rank. */
bool kr_diagonal(kr_context *context, const kr_operator *op, kr_rows rows, double *diagonal);
