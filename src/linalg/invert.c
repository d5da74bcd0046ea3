/* The inverse of a Cholesky factor, in place, and the blocks of the inverse matrix that it gives.
 */
#include "base/comm.h"
#include "linalg/dense.h"
#include "linalg/panels.h"

#include <math.h>
#include <string.h>

static void copy_block(int64_t rows, int64_t columns, const double *from, int64_t from_stride,
                       double *to, int64_t to_stride) {
  for (int64_t j = 0; j < columns; j++)
    memcpy(to + j * to_stride, from + j * from_stride, (size_t)rows * sizeof *to);
}

static void broadcast_along(kr_axis axis, MPI_Comm ranks, int64_t index, double *values,
                            int64_t count) {
  if (axis.ranks > 1)
    MPI_Bcast(values, (int)count, MPI_DOUBLE, kr_axis_owner(axis, index), ranks);
}

/* One step: the block row and column from `index` up to `end`. */
typedef struct {
  int64_t index, end, width;
  int64_t rows_below;            /* on this rank */
  double *corner, *below, *left; /* copies of the inverse diagonal block and its two arms */
} step;

static void share_corner(const kr_triangle *triangle, step self) {
  kr_grid grid = triangle->shape.grid;
  bool in_row = kr_axis_owner(grid.rows, self.index) == grid.rows.rank;
  if (in_row && kr_axis_owner(grid.columns, self.index) == grid.columns.rank) {
    int64_t stride;
    double *corner = kr_triangle_at(triangle, self.index, self.index, &stride);
    kr_invert_lower(self.width, corner, stride);
    copy_block(self.width, self.width, corner, stride, self.corner, self.width);
  }
  if (in_row)
    broadcast_along(grid.columns, triangle->blacs.in_row, self.index, self.corner,
                    self.width * self.width);
  broadcast_along(grid.rows, triangle->blacs.in_column, self.index, self.corner,
                  self.width * self.width);
}

static void share_below(const kr_triangle *triangle, step self) {
  kr_axis columns = triangle->shape.grid.columns;
  if (kr_axis_owner(columns, self.index) == columns.rank && self.rows_below) {
    int64_t stride;
    double *below = kr_triangle_at(triangle, self.end, self.index, &stride);
    kr_multiply_triangular("RLN", self.rows_below, self.width, -1, self.corner, self.width, below,
                           stride);
    copy_block(self.rows_below, self.width, below, stride, self.below, self.rows_below);
  }
  broadcast_along(columns, triangle->blacs.in_row, self.index, self.below,
                  self.rows_below * self.width);
}

/* This rank's columns before `end` in the panel that starts at `column`. */
static int64_t columns_before(const kr_triangle_shape *shape, int64_t column, int64_t end) {
  return kr_axis_count(shape->grid.columns, kr_min(end, column + shape->panel_width)) -
         kr_axis_count(shape->grid.columns, column);
}

static void update_earlier(const kr_context *context, const kr_triangle *triangle, step self) {
  const kr_triangle_shape *shape = &triangle->shape;
  kr_grid grid = shape->grid;
  bool in_row = kr_axis_owner(grid.rows, self.index) == grid.rows.rank;
  for (int64_t column = 0, stride; in_row && column < self.index; column += shape->panel_width) {
    const double *left = kr_triangle_at(triangle, self.index, column, &stride);
    copy_block(self.width, columns_before(shape, column, self.index), left, stride,
               self.left + kr_axis_count(grid.columns, column) * self.width, self.width);
  }
  broadcast_along(grid.rows, triangle->blacs.in_column, self.index, self.left,
                  kr_axis_count(grid.columns, self.index) * self.width);
#pragma omp parallel for collapse(2) schedule(dynamic)
  for (int64_t column = 0; column < self.index; column += shape->panel_width)
    for (int part = 0; part < context->threads; part++) {
      int64_t first = self.rows_below * part / context->threads, stride;
      int64_t rows = self.rows_below * (part + 1) / context->threads - first;
      int64_t columns = columns_before(shape, column, self.index);
      double *target = kr_triangle_at(triangle, self.end, column, &stride);
      if (rows && columns)
        kr_gemm("NN", rows, columns, self.width, 1, self.below + first, self.rows_below,
                self.left + kr_axis_count(grid.columns, column) * self.width, self.width, 1,
                target + first, stride);
      if (in_row && part == 0 && columns)
        kr_multiply_triangular("LLN", self.width, columns, 1, self.corner, self.width,
                               target - self.width, stride);
    }
}

bool kr_triangle_invert(kr_context *context, kr_triangle *triangle) {
  const kr_triangle_shape *shape = &triangle->shape;
  int64_t order = shape->order, block = kr_min(shape->grid.rows.block, order);
  int64_t rows = kr_axis_count(shape->grid.rows, order);
  kr_pool pool = {};
  step self = {
      .corner = KR_TAKE(context, &pool, double, block *block),
      .below = KR_TAKE(context, &pool, double, rows *block),
      .left = KR_TAKE(context, &pool, double, kr_axis_count(shape->grid.columns, order) * block)};
  bool ok = kr_agree(context), flushed = kr_flush_subnormals(true);
  for (; ok && self.index < order; self.index = self.end) {
    double share = (double)self.index / (double)order;
    kr_progress(context, "inverting", share * share * (3 - 2 * share));
    self.end = kr_min(order, self.index + block);
    self.width = self.end - self.index;
    self.rows_below = rows - kr_axis_count(shape->grid.rows, self.end);
    share_corner(triangle, self);
    share_below(triangle, self);
    update_earlier(context, triangle, self);
    ok = kr_keep_going(context);
  }
  kr_progress(context, "inverting", 1);
  kr_flush_subnormals(flushed);
  kr_pool_release(&pool);
  return ok;
}

/* This rank's entries in `rows` of its rows from `first`, and zeros for all others. */
static void copy_columns(const kr_triangle *triangle, int64_t first, int64_t rows, int64_t column,
                         int64_t count, double *target) {
  kr_grid grid = triangle->shape.grid;
  memset(target, 0, (size_t)(rows * count) * sizeof *target);
  for (int64_t j = column, stride; j < column + count; j++, target += rows) {
    int64_t diagonal = kr_axis_count(grid.rows, j), start = kr_max(first, diagonal);
    if (kr_axis_owner(grid.columns, j) == grid.columns.rank && start < first + rows)
      memcpy(target + start - first,
             (double *)kr_triangle_at(triangle, j, j, &stride) + start - diagonal,
             (size_t)(first + rows - start) * sizeof *target);
  }
}

bool kr_triangle_grams(kr_context *context, const kr_triangle *triangle, const int64_t *starts,
                       int64_t count, double *grams) {
  enum { DOUBLES_AT_ONCE = 1 << 18, FEWEST_ROWS = 256 };
  kr_grid grid = triangle->shape.grid;
  int64_t width = starts[count] - starts[0], size = kr_grams_size(starts, count);
  int64_t stride = kr_max(FEWEST_ROWS, DOUBLES_AT_ONCE / width) * grid.columns.ranks;
  int64_t first = kr_axis_count(grid.rows, starts[0]);
  int64_t end = kr_axis_count(grid.rows, triangle->shape.order);
  double *columns = kr_allocate(context, kr_min(stride, end - first) * width, sizeof *columns);
  bool ok = kr_agree(context);
  memset(grams, 0, (size_t)size * sizeof *grams);
  for (; ok && first < end; first += stride) {
    int64_t rows = kr_min(stride, end - first);
    copy_columns(triangle, first, rows, starts[0], width, columns);
    if (grid.columns.ranks > 1)
      MPI_Allreduce(MPI_IN_PLACE, columns, (int)(rows * width), MPI_DOUBLE, MPI_SUM,
                    triangle->blacs.in_row);
    int64_t mine = rows * grid.columns.rank / grid.columns.ranks;
    kr_add_grams(rows * (grid.columns.rank + 1) / grid.columns.ranks - mine, columns + mine, rows,
                 starts, count, grams);
  }
  if (ok)
    kr_sum(context, grams, size);
  kr_free(columns);
  return ok;
}

double kr_triangle_log_determinant(const kr_context *context, const kr_triangle *triangle) {
  double sum = 0;
  for (int64_t index = 0, stride; index < triangle->shape.order; index++)
    if (kr_holds_diagonal(triangle->shape.grid, index))
      sum += 2 * log(*(double *)kr_triangle_at(triangle, index, index, &stride));
  kr_sum(context, &sum, 1);
  return sum;
}
