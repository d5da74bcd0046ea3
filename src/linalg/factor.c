/* The Cholesky factorisation. ScaLAPACK factors each panel. The panel then travels once to update
 * all later ones, where pdsyrk and pdgemm would send it again for each of them. */
#include "base/comm.h"
#include "linalg/dense.h"
#include "linalg/panels.h"

#include <math.h>
#include <string.h>

/* ScaLAPACK takes a NaN for a good pivot. */
static int64_t first_bad_pivot(const kr_context *context, const kr_triangle *triangle,
                               int64_t first, int64_t end) {
  kr_grid grid = triangle->shape.grid;
  int64_t stride, index = first;
  for (; index < end; index++) {
    if (!kr_holds_diagonal(grid, index))
      continue;
    const void *pivot = kr_triangle_at(triangle, index, index, &stride);
    if (!isfinite(triangle->shape.single ? *(const float *)pivot : *(const double *)pivot))
      break;
  }
  index = -kr_largest(context, -index);
  return index < end ? index + 1 : 0;
}

/* One block column of the factor, from row `top` down, as this rank's updates need it. */
typedef struct {
  int64_t top, first_row, first_column, rows; /* all but `top` are local */
  void *by_row;                               /* local rows x block */
  void *by_column;                            /* block x local columns */
} shared_column;

static void transpose(bool single, const void *from, int64_t stride, int64_t rows, int64_t columns,
                      void *to) {
  enum { STEP = 16 };
  for (int64_t start = 0; start < columns; start += STEP)
    for (int64_t i = 0; i < rows; i++)
      for (int64_t j = start; j < kr_min(columns, start + STEP); j++)
        if (single)
          ((float *)to)[j + i * columns] = ((const float *)from)[i + j * stride];
        else
          ((double *)to)[j + i * columns] = ((const double *)from)[i + j * stride];
}

/* A broadcast in which each rank sends once, so that successive ones form a pipeline. On a square
 * grid the same ranks own every block, and MPI_Bcast may have them send to all the others. */
static void pass_along(kr_axis axis, MPI_Comm ranks, int owner, void *values, int count,
                       MPI_Datatype type) {
  int next = (axis.rank + 1) % axis.ranks;
  if (axis.rank != owner)
    MPI_Recv(values, count, type, (axis.rank + axis.ranks - 1) % axis.ranks, 0, ranks,
             MPI_STATUS_IGNORE);
  if (next != owner)
    MPI_Send(values, count, type, next, 0, ranks);
}

static void share_column(const kr_triangle *triangle, int64_t column, const shared_column *shared) {
  const kr_triangle_shape *shape = &triangle->shape;
  kr_grid grid = shape->grid;
  int64_t block = grid.rows.block, stride;
  size_t size = kr_element_size(shape), length = (size_t)shared->rows * size;
  MPI_Datatype type = shape->single ? MPI_FLOAT : MPI_DOUBLE;
  int owner = kr_axis_owner(grid.columns, column);
  if (owner == grid.columns.rank) {
    const char *values = kr_triangle_at(triangle, shared->top, column, &stride);
#pragma omp parallel for
    for (int64_t j = 0; j < block; j++)
      memcpy((char *)shared->by_row + (size_t)j * length, values + (size_t)(j * stride) * size,
             length);
  }
  if (grid.columns.ranks > 1)
    MPI_Bcast(shared->by_row, (int)(shared->rows * block), type, owner, triangle->blacs.in_row);
  /* A block of rows is also a block of columns, on the rank of each grid column that has it. */
  int64_t end = kr_axis_count(grid.columns, shape->order);
#pragma omp parallel for schedule(static, 1)
  for (int64_t j = shared->first_column; j < end; j += block) {
    int64_t index = kr_axis_global(grid.columns, j);
    if (kr_axis_owner(grid.rows, index) == grid.rows.rank)
      transpose(shape->single,
                (char *)shared->by_row +
                    (size_t)(kr_axis_count(grid.rows, index) - shared->first_row) * size,
                shared->rows, kr_min(block, end - j), block,
                (char *)shared->by_column + (size_t)((j - shared->first_column) * block) * size);
  }
  /* Owners repeat with this period. Each one's blocks go together, to keep the pipeline full. */
  int64_t period = block;
  while (period / block * grid.columns.ranks % grid.rows.ranks)
    period += block;
  for (int64_t first = 0; grid.rows.ranks > 1 && first < period; first += block)
    for (int64_t j = shared->first_column + first; j < end; j += period)
      pass_along(grid.rows, triangle->blacs.in_column,
                 kr_axis_owner(grid.rows, kr_axis_global(grid.columns, j)),
                 (char *)shared->by_column + (size_t)((j - shared->first_column) * block) * size,
                 (int)(kr_min(block, end - j) * block), type);
}

/* This rank's part of some rows and columns within one panel. */
static void update_rectangle(const kr_triangle *triangle, const shared_column *shared, int64_t row,
                             int64_t row_end, int64_t column, int64_t column_end) {
  const kr_triangle_shape *shape = &triangle->shape;
  int64_t i = kr_axis_count(shape->grid.rows, row), j = kr_axis_count(shape->grid.columns, column);
  int64_t rows = kr_axis_count(shape->grid.rows, row_end) - i, block = shape->grid.rows.block;
  int64_t columns = kr_axis_count(shape->grid.columns, column_end) - j, stride;
  if (!rows || !columns)
    return;
  void *target = kr_triangle_at(triangle, row, column, &stride);
  kr_part_subtract_product("NN", rows, columns, block,
                           kr_part_from(kr_part_local(shape->single, shared->by_row, shared->rows),
                                        i - shared->first_row, 0),
                           kr_part_from(kr_part_local(shape->single, shared->by_column, block), 0,
                                        j - shared->first_column),
                           kr_part_local(shape->single, target, stride));
}

/* The triangle from `start` up to `end`, halved so that the products stay wide. */
static void update_triangle(const kr_triangle *triangle, const shared_column *shared, int64_t start,
                            int64_t end) {
  int64_t block = triangle->shape.grid.rows.block;
  int64_t middle = start + kr_divide_up(end - start, block) / 2 * block;
  if (middle == start) {
    update_rectangle(triangle, shared, start, end, start, end);
    return;
  }
  update_triangle(triangle, shared, start, middle);
  update_rectangle(triangle, shared, middle, end, start, middle);
  update_triangle(triangle, shared, middle, end);
}

/* With the factor's columns from `column` up to `top`. */
static bool update_later_columns(kr_context *context, const kr_triangle *triangle, int64_t column,
                                 int64_t top) {
  const kr_triangle_shape *shape = &triangle->shape;
  kr_grid grid = shape->grid;
  int64_t block = grid.rows.block;
  /* Full storage is cut as half storage would be, so that threads have shares. */
  int64_t width = shape->panel_width < shape->order
                      ? shape->panel_width
                      : kr_triangle_plan(shape->order, grid, false, false).panel_width;
  shared_column shared = {.top = top,
                          .first_row = kr_axis_count(grid.rows, top),
                          .first_column = kr_axis_count(grid.columns, top)};
  shared.rows = kr_axis_count(grid.rows, shape->order) - shared.first_row;
  int64_t columns = kr_axis_count(grid.columns, shape->order) - shared.first_column;
  shared.by_row = kr_allocate(context, shared.rows * block, kr_element_size(shape));
  shared.by_column = kr_allocate(context, columns * block, kr_element_size(shape));
  bool ok = kr_agree(context);
  for (; ok && column < top; column += block, ok = kr_agree(context)) {
    share_column(triangle, column, &shared);
    /* Threads take whole products: each panel's triangle, and shares of the rows below it. */
#pragma omp parallel for collapse(2) schedule(dynamic)
    for (int64_t start = top - top % width; start < shape->order; start += width)
      for (int part = 0; part <= context->threads; part++) {
        int64_t later = kr_max(start, top), end = kr_min(shape->order, start + width),
                below = shape->order - end;
        if (part == context->threads)
          update_triangle(triangle, &shared, later, end);
        else
          update_rectangle(triangle, &shared, end + below * part / context->threads,
                           end + below * (part + 1) / context->threads, later, end);
      }
    kr_progress(context, "factoring",
                1 - pow(1 - (double)(column + block) / (double)shape->order, 3));
  }
  kr_free(shared.by_row);
  kr_free(shared.by_column);
  return ok;
}

static bool factor_columns(kr_context *context, kr_triangle *triangle, int64_t first, int64_t end,
                           int64_t *minor) {
  int64_t width = end - first, below = triangle->shape.order - end,
          offset = first % triangle->shape.panel_width;
  kr_part corner = kr_part_from(kr_panel_at(triangle, first), offset, offset);
  *minor = kr_part_factor(width, corner);
  *minor = *minor ? first + *minor : first_bad_pivot(context, triangle, first, end);
  if (*minor || !below)
    return true;
  kr_part_solve('R', 'T', below, width, corner, kr_part_from(corner, width, 0));
  return update_later_columns(context, triangle, first, end);
}

bool kr_triangle_factor_step(kr_context *context, kr_triangle *triangle, bool one_block,
                             int64_t *column, int64_t *minor) {
  const kr_triangle_shape *shape = &triangle->shape;
  int64_t first = *column;
  *column = kr_min(shape->order,
                   kr_round_up(first + 1, one_block ? shape->grid.rows.block : shape->panel_width));
  bool flushed = kr_flush_subnormals(true),
       ok = factor_columns(context, triangle, first, *column, minor);
  kr_flush_subnormals(flushed);
  return ok;
}
