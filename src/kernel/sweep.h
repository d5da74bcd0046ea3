/* Visiting this rank's block-cyclic tiles of K. Samples stream through in strips, so that a rank
 * never holds more than its share of them and two strips. */
#pragma once

#include "kernel/operator.h"
#include "linalg/grid.h"

typedef struct {
  int64_t first; /* position among the sweep's rows or columns */
  int64_t count;
  int strip;      /* 0 or 1 */
  int64_t offset; /* of `first` in that strip */
  const void *block;
} kr_tile_side;

typedef struct {
  const kr_operator *op;
  kr_tile_side rows, columns;
  double *buffer;  /* rows x columns, for the visitor, if it asked for one */
  double *scratch; /* for the operator */
} kr_tile;

typedef struct {
  const kr_operator *op;
  kr_rows rows, columns;
  kr_grid grid; /* on a grid of one rank, each rank may sweep rows of its own */
  bool lower;   /* rows and columns are the same: only tiles on or below the diagonal */
  bool buffered;
  const char *phase; /* for progress, or NULL */
  /* Tiles that threads visit at the same time share neither rows nor columns, and the order of the
   * visits to a row or column is the same in every run. */
  void (*visit)(void *user, const kr_tile *tile);
  /* Collective, or NULL: these rows have been loaded into strip 0 or 1. */
  bool (*loaded)(kr_context *context, void *user, int strip, kr_rows rows);
  /* Collective, or NULL: all the tiles before this column have been visited. */
  bool (*advanced)(kr_context *context, void *user, int64_t column);
  int64_t first_column;  /* a multiple of the block */
  double extra_row_size; /* doubles that `loaded` keeps for each row */
  void *user;
} kr_sweep;

/* Collective. */
bool kr_sweep_run(kr_context *context, const kr_sweep *sweep);

/* The most that a sweep over `rows` rows holds on a rank. */
double kr_sweep_bytes(kr_operator_cost cost, double extra_row_size, int64_t rows, kr_grid grid,
                      int threads);

static inline void kr_tile_fill(const kr_tile *tile, double *values, int64_t stride) {
  tile->op->fill(tile->op, tile->rows.block, tile->columns.block, values, stride, tile->scratch);
}
