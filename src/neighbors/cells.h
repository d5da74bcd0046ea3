/* Which samples are near each other, as the kernel sees it: each belongs to the cell of its most
 * similar landmark, and cells are as far apart as their landmarks. */
#pragma once

#include "kernel/operator.h"

/* The same on every rank. */
typedef struct {
  int64_t count;
  int64_t *cell_of;  /* each sample's */
  double *distances; /* count x count: minus the logarithm of the correlation */
} kr_cells;

int64_t kr_cell_count(int64_t samples);

/* Collective. The arrays are in the pool. */
bool kr_cells_find(kr_context *context, kr_pool *pool, const kr_operator *op,
                   const kr_sharded *records, uint64_t seed, kr_cells *cells);

/* Orders the cells so that each run of about `group` in weight is compact. Local. */
bool kr_cells_order(kr_context *context, const kr_cells *cells, const double *weights, double group,
                    int64_t *order);
