#include "solve/saved_matrix.h"

#include "base/comm.h"
#include "base/memory.h"

#include <string.h>

/* Everything counts tiles. */
typedef struct {
  const kr_triangle *matrix;
  int64_t block, side, width;
  kr_axis rows, columns;
  kr_element_type type;
  size_t element;
} tiling;

static tiling tiling_of(const kr_triangle *matrix, int64_t columns) {
  const kr_triangle_shape *shape = kr_triangle_shape_of(matrix);
  kr_grid grid = shape->grid;
  int64_t block = grid.rows.block;
  grid.rows.block = grid.columns.block = 1;
  return (tiling){matrix,
                  block,
                  kr_divide_up(shape->order, block),
                  kr_divide_up(columns, block),
                  grid.rows,
                  grid.columns,
                  shape->single ? KR_FLOAT32 : KR_FLOAT64,
                  shape->single ? sizeof(float) : sizeof(double)};
}

static int64_t tiles_before(const tiling *self, int64_t column) {
  return column * self->side - column * (column - 1) / 2;
}

static int64_t place_of(const tiling *self, int writers, int64_t row, int64_t column) {
  int64_t place = tiles_before(self, column);
  for (kr_axis axis = {1, 0, writers}; axis.rank <= row % writers; axis.rank++)
    place += kr_axis_count(axis, axis.rank == row % writers ? row : self->side) -
             kr_axis_count(axis, column);
  return place;
}

static void copy_tile(const tiling *self, int64_t row, int64_t column, char *tile, bool outward) {
  int64_t order = kr_triangle_shape_of(self->matrix)->order, block = self->block, stride;
  char *stored = kr_triangle_at(self->matrix, row * block, column * block, &stride);
  size_t length = (size_t)kr_min(block, order - row * block) * self->element;
  for (int64_t j = 0; j < kr_min(block, order - column * block); j++) {
    char *inside = stored + (size_t)(j * stride) * self->element,
         *outside = tile + (size_t)(j * block) * self->element;
    memcpy(outward ? outside : inside, outward ? inside : outside, length);
  }
}

/* This rank's tiles, in runs that are in one piece in the file. */
static bool move_tiles(kr_context *context, kr_store *store, tiling self, int writers,
                       bool writing) {
  enum { BYTES_AT_ONCE = 16 << 20 };
  size_t size = (size_t)(self.block * self.block) * self.element;
  int64_t most =
      writers == self.rows.ranks ? kr_min(1 + (int64_t)(BYTES_AT_ONCE / size), self.side) : 1;
  int64_t end = kr_axis_count(self.rows, self.side), column = self.columns.rank,
          next = kr_axis_count(self.rows, column);
  char *tiles = kr_allocate(context, most, size);
  bool ok = kr_agree(context);
  while (ok && kr_largest(context, column < self.width)) {
    int64_t count = column < self.width ? kr_min(most, end - next) : 0;
    int64_t place = count ? place_of(&self, writers, kr_axis_global(self.rows, next), column) : 0;
    ok = writing || kr_store_read_rows(context, store, "tiles", self.type, place, count, tiles);
    for (int64_t i = 0; ok && i < count; i++)
      copy_tile(&self, kr_axis_global(self.rows, next + i), column, tiles + (size_t)i * size,
                writing);
    ok = ok && (!writing || kr_store_write_rows(context, store, "tiles", place, count, tiles));
    next += count;
    if (next >= end) {
      column += self.columns.ranks;
      next = kr_axis_count(self.rows, column);
    }
  }
  kr_free(tiles);
  return ok;
}

bool kr_write_tiles(kr_context *context, kr_store *store, const kr_triangle *matrix,
                    int64_t columns) {
  tiling self = tiling_of(matrix, columns);
  return kr_store_define(context, store, "tiles", self.type, tiles_before(&self, self.width),
                         self.block * self.block) &&
         move_tiles(context, store, self, self.rows.ranks, true);
}

bool kr_read_tiles(kr_context *context, kr_store *store, kr_triangle *matrix, int64_t columns,
                   int writer_grid_rows) {
  tiling self = tiling_of(matrix, columns);
  return kr_store_has_shape(context, store, "tiles", tiles_before(&self, self.width),
                            self.block * self.block) &&
         move_tiles(context, store, self, writer_grid_rows, false);
}
