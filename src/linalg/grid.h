/* The grid of ranks, and block-cyclic indices. */
#pragma once

#include "base/context.h"

/* One rank's share of one dimension: every `ranks`-th block, from block `rank`. */
typedef struct {
  int64_t block;
  int rank, ranks;
} kr_axis;

/* Ranks fill the grid row by row. */
typedef struct {
  kr_axis rows, columns;
} kr_grid;

/* The grid as `rank` sees it. With zero rows, the squarest one with no more columns than rows: the
 * ranks of one column share the solve that each step of a factorisation waits for. */
kr_grid kr_grid_make(int ranks, int rank, int rows, int64_t block);

/* How many of the indices below `end` this rank holds: also the local place of an index it holds.
 */
static inline int64_t kr_axis_count(kr_axis axis, int64_t end) {
  int64_t cycle = axis.block * axis.ranks, rest = end % cycle - axis.rank * axis.block;
  return end / cycle * axis.block + (rest < 0 ? 0 : rest < axis.block ? rest : axis.block);
}

static inline int64_t kr_axis_global(kr_axis axis, int64_t local) {
  return (local / axis.block * axis.ranks + axis.rank) * axis.block + local % axis.block;
}

static inline int kr_axis_owner(kr_axis axis, int64_t index) {
  return (int)(index / axis.block % axis.ranks);
}

static inline bool kr_holds_diagonal(kr_grid grid, int64_t index) {
  return kr_axis_owner(grid.rows, index) == grid.rows.rank &&
         kr_axis_owner(grid.columns, index) == grid.columns.rank;
}
