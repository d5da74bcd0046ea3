#include "linalg/triangle.h"

#include "base/comm.h"
#include "linalg/panels.h"

#include <limits.h>

enum { HALF_STORAGE_PANELS = 32 };

kr_panel_extent kr_extent_of(const kr_triangle_shape *shape, int64_t column) {
  kr_grid grid = shape->grid;
  kr_panel_extent extent = {.width = kr_min(shape->panel_width, shape->order - column),
                            .first_row = kr_axis_count(grid.rows, column),
                            .first_column = kr_axis_count(grid.columns, column)};
  extent.columns = kr_axis_count(grid.columns, column + extent.width) - extent.first_column;
  /* An odd number of cache lines, so that columns do not fall on the same cache sets. */
  extent.stride = kr_round_up(kr_axis_count(grid.rows, shape->order) - extent.first_row, 16) | 16;
  return extent;
}

/* The rank at the grid's origin holds the most. */
static kr_triangle_shape on_fullest_rank(kr_triangle_shape shape) {
  shape.grid.rows.rank = shape.grid.columns.rank = 0;
  return shape;
}

kr_triangle_shape kr_triangle_plan(int64_t order, kr_grid grid, bool full, bool single) {
  /* Unless a panel is whole cycles of the grid's columns, ranks idle. */
  int64_t cycle = grid.columns.block * grid.columns.ranks;
  int64_t cycles = kr_divide_up(kr_max(order, 1), cycle * (full ? 1 : HALF_STORAGE_PANELS));
  kr_triangle_shape shape = {order, grid, cycles * cycle, single};
  while (!full && shape.panel_width > cycle && kr_triangle_broken_limit(shape))
    shape.panel_width = kr_max(1, shape.panel_width / cycle * 3 / 4) * cycle;
  return shape;
}

double kr_triangle_bytes(kr_triangle_shape shape) {
  shape = on_fullest_rank(shape);
  double elements = 0;
  /* Of very many panels, one stands for several. */
  int64_t stands_for = 1 + shape.order / shape.panel_width / (2L * HALF_STORAGE_PANELS);
  for (int64_t column = 0; column < shape.order; column += stands_for * shape.panel_width) {
    kr_panel_extent extent = kr_extent_of(&shape, column);
    elements += (double)extent.stride * (double)(extent.columns * stands_for);
  }
  return elements * (double)kr_element_size(&shape);
}

/* The elements of a PBLAS work panel along the longer local side. */
static double work_panel(kr_triangle_shape shape) {
  shape = on_fullest_rank(shape);
  kr_panel_extent extent = kr_extent_of(&shape, 0);
  return (double)kr_max(extent.stride, kr_axis_count(shape.grid.columns, shape.order)) *
         (double)kr_min(shape.order, kr_max(shape.grid.rows.block, KR_PBLAS_STEP));
}

double kr_triangle_work_bytes(kr_triangle_shape shape) {
  int more = (int)kr_max(shape.grid.rows.ranks, shape.grid.columns.ranks);
  return (shape.grid.rows.ranks + shape.grid.columns.ranks) / (double)more * work_panel(shape) *
         (double)kr_element_size(&shape);
}

const char *kr_triangle_broken_limit(kr_triangle_shape shape) {
  shape = on_fullest_rank(shape);
  kr_panel_extent extent = kr_extent_of(&shape, 0);
  if (shape.order > INT_MAX)
    return "2^31 rows";
  if ((double)extent.stride * (double)extent.columns > INT_MAX)
    return "2^31 entries of one matrix on a rank";
  if (work_panel(shape) * (double)kr_element_size(&shape) > INT_MAX)
    return "2 GiB in a work panel";
  return nullptr;
}

kr_triangle *kr_triangle_create(kr_context *context, kr_triangle_shape shape) {
  kr_triangle *triangle = kr_allocate(context, 1, sizeof *triangle);
  if (!kr_agree(context)) {
    kr_free(triangle);
    return nullptr;
  }
  triangle->shape = shape;
  triangle->blacs = kr_blacs_open(context, shape.grid);
  int64_t count = kr_divide_up(shape.order, shape.panel_width);
  triangle->panels = KR_TAKE(context, &triangle->pool, kr_part, count);
  for (int64_t panel = 0; triangle->panels && panel < count; panel++) {
    int64_t column = panel * shape.panel_width;
    kr_panel_extent extent = kr_extent_of(&shape, column);
    void *values = kr_pool_take(context, &triangle->pool, extent.stride * extent.columns,
                                kr_element_size(&shape));
    triangle->panels[panel] =
        kr_part_make(triangle->blacs, shape.grid, column, shape.order - column, extent.width,
                     shape.single, values, extent.stride);
  }
  if (kr_agree(context))
    return triangle;
  kr_triangle_destroy(triangle);
  return nullptr;
}

void kr_triangle_destroy(kr_triangle *triangle) {
  if (triangle) {
    kr_blacs_close(triangle->blacs);
    kr_pool_release(&triangle->pool);
  }
  kr_free(triangle);
}

const kr_triangle_shape *kr_triangle_shape_of(const kr_triangle *triangle) {
  return &triangle->shape;
}

void *kr_triangle_at(const kr_triangle *triangle, int64_t row, int64_t column, int64_t *stride) {
  const kr_triangle_shape *shape = &triangle->shape;
  kr_panel_extent extent = kr_extent_of(shape, column - column % shape->panel_width);
  int64_t local_row = kr_axis_count(shape->grid.rows, row) - extent.first_row;
  int64_t local_column = kr_axis_count(shape->grid.columns, column) - extent.first_column;
  *stride = extent.stride;
  return (char *)kr_panel_at(triangle, column).values +
         (size_t)(local_row + local_column * extent.stride) * kr_element_size(shape);
}
