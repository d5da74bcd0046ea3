/* Which points of a map lie on a grid, and the cells that they then fill. */
#pragma once

#include "base/memory.h"

/* The points along one direction. A point off the grid has NaN for its cell's edges. */
typedef struct {
  double *at, *from, *to;
} kr_direction;

/* Fills in the edges. Points that share a row or a column with another make the grid, unless there
 * are few of them or they leave most of it empty. `order` is work space for `count` indices. */
void kr_find_cells(kr_direction x, kr_direction y, int64_t count, int64_t *order);
