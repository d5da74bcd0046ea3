#include "linalg/triangle.h"

#include "base/comm.h"
#include "base/memory.h"
#include "linalg/dense.h"
#include "linalg/pblas.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HALF_STORAGE_PANELS = 16 };

struct kr_triangle {
  kr_triangle_shape shape;
  kr_blacs blacs;
  kr_pool pool;
  kr_part *panels;
};

typedef struct {
  int64_t width, first_row, first_column, stride, columns; /* all but the width are local */
} panel_extent;

static panel_extent extent_of(const kr_triangle_shape *shape, int64_t column) {
  kr_grid grid = shape->grid;
  panel_extent extent = {.width = kr_min(shape->panel_width, shape->order - column),
                         .first_row = kr_axis_count(grid.rows, column),
                         .first_column = kr_axis_count(grid.columns, column)};
  extent.columns = kr_axis_count(grid.columns, column + extent.width) - extent.first_column;
  /* An odd number of cache lines, so that columns do not fall on the same cache sets. */
  extent.stride = kr_round_up(kr_axis_count(grid.rows, shape->order) - extent.first_row, 16) | 16;
  return extent;
}

static size_t element_size(const kr_triangle_shape *shape) {
  return shape->single ? sizeof(float) : sizeof(double);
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
    shape.panel_width -= cycle;
  return shape;
}

double kr_triangle_bytes(kr_triangle_shape shape) {
  shape = on_fullest_rank(shape);
  double elements = 0;
  for (int64_t column = 0; column < shape.order; column += shape.panel_width) {
    panel_extent extent = extent_of(&shape, column);
    elements += (double)extent.stride * (double)extent.columns;
  }
  return elements * (double)element_size(&shape);
}

/* The elements of a PBLAS work panel along the longer local side. */
static double work_panel(kr_triangle_shape shape) {
  shape = on_fullest_rank(shape);
  panel_extent extent = extent_of(&shape, 0);
  return (double)kr_max(extent.stride, extent.columns) *
         (double)kr_min(shape.order, kr_max(shape.grid.rows.block, KR_PBLAS_STEP));
}

double kr_triangle_work_bytes(kr_triangle_shape shape) {
  return 2 * work_panel(shape) * (double)element_size(&shape);
}

const char *kr_triangle_broken_limit(kr_triangle_shape shape) {
  shape = on_fullest_rank(shape);
  panel_extent extent = extent_of(&shape, 0);
  if (shape.order > INT_MAX)
    return "2^31 rows";
  if ((double)extent.stride * (double)extent.columns > INT_MAX)
    return "2^31 entries of one matrix on a rank";
  if (work_panel(shape) * (double)element_size(&shape) > INT_MAX)
    return "2 GiB in a work panel";
  return NULL;
}

kr_triangle *kr_triangle_create(kr_context *context, kr_triangle_shape shape) {
  kr_triangle *triangle = kr_allocate(context, 1, sizeof *triangle);
  if (!kr_agree(context)) {
    kr_free(triangle);
    return NULL;
  }
  triangle->shape = shape;
  triangle->blacs = kr_blacs_open(context, shape.grid);
  int64_t count = kr_divide_up(shape.order, shape.panel_width);
  triangle->panels = KR_TAKE(context, &triangle->pool, kr_part, count);
  for (int64_t panel = 0; triangle->panels && panel < count; panel++) {
    int64_t column = panel * shape.panel_width;
    panel_extent extent = extent_of(&shape, column);
    void *values = kr_pool_take(context, &triangle->pool, extent.stride * extent.columns,
                                element_size(&shape));
    triangle->panels[panel] =
        kr_part_make(triangle->blacs, shape.grid, column, shape.order - column, extent.width,
                     shape.single, values, extent.stride);
  }
  if (kr_agree(context))
    return triangle;
  kr_triangle_destroy(triangle);
  return NULL;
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

static kr_part panel_at(const kr_triangle *triangle, int64_t column) {
  return triangle->panels[column / triangle->shape.panel_width];
}

void *kr_triangle_at(const kr_triangle *triangle, int64_t row, int64_t column, int64_t *stride) {
  const kr_triangle_shape *shape = &triangle->shape;
  panel_extent extent = extent_of(shape, column - column % shape->panel_width);
  int64_t local_row = kr_axis_count(shape->grid.rows, row) - extent.first_row;
  int64_t local_column = kr_axis_count(shape->grid.columns, column) - extent.first_column;
  *stride = extent.stride;
  return (char *)panel_at(triangle, column).values +
         (size_t)(local_row + local_column * extent.stride) * element_size(shape);
}

/* ScaLAPACK takes a NaN for a good pivot. */
static int64_t first_bad_pivot(const kr_context *context, const kr_triangle *triangle,
                               int64_t first, int64_t end) {
  kr_grid grid = triangle->shape.grid;
  int64_t stride, index = first;
  for (; index < end; index++) {
    int64_t block = index / grid.rows.block;
    if (block % grid.rows.ranks != grid.rows.rank ||
        block % grid.columns.ranks != grid.columns.rank)
      continue;
    const void *pivot = kr_triangle_at(triangle, index, index, &stride);
    if (!isfinite(triangle->shape.single ? *(const float *)pivot : *(const double *)pivot))
      break;
  }
  index = -kr_largest(context, -index);
  return index < end ? index + 1 : 0;
}

int64_t kr_triangle_factor_panel(kr_context *context, kr_triangle *triangle, int64_t column) {
  int64_t order = triangle->shape.order, width = extent_of(&triangle->shape, column).width;
  kr_part panel = panel_at(triangle, column);
  int64_t minor = kr_part_factor(width, panel);
  minor = minor ? column + minor : first_bad_pivot(context, triangle, column, column + width);
  if (minor || column + width == order)
    return minor;
  kr_part_solve('R', 'T', order - column - width, width, panel, kr_part_from(panel, width, 0));
  for (int64_t later = column + width; later < order; later += width) {
    int64_t later_width = kr_min(width, order - later), below = order - later - later_width;
    kr_part source = kr_part_from(panel, later - column, 0), target = panel_at(triangle, later);
    kr_part_subtract_square(later_width, width, source, target);
    if (below)
      kr_part_subtract_product("NT", below, later_width, width,
                               kr_part_from(source, later_width, 0), source,
                               kr_part_from(target, later_width, 0));
  }
  return 0;
}

int64_t kr_triangle_factor(kr_context *context, kr_triangle *triangle) {
  int64_t order = triangle->shape.order, minor = 0;
  bool flushed = kr_flush_subnormals(true);
  for (int64_t column = 0; !minor && column < order; column += triangle->shape.panel_width) {
    kr_progress(context, "factoring", 1 - pow(1 - (double)column / (double)order, 3));
    minor = kr_triangle_factor_panel(context, triangle, column);
  }
  kr_progress(context, "factoring", 1);
  kr_flush_subnormals(flushed);
  return minor;
}

static void substitute(const kr_triangle *triangle, kr_part vectors, int64_t count) {
  int64_t order = triangle->shape.order, step = triangle->shape.panel_width;
  int64_t last = (order - 1) / step * step;
  for (int64_t column = 0; column < last; column += step) {
    kr_part panel = panel_at(triangle, column), own = kr_part_from(vectors, column, 0);
    kr_part_solve('L', 'N', step, count, panel, own);
    kr_part_subtract_product("NN", order - column - step, count, step, kr_part_from(panel, step, 0),
                             own, kr_part_from(own, step, 0));
  }
  kr_part_solve_both(order - last, count, panel_at(triangle, last), kr_part_from(vectors, last, 0));
  for (int64_t column = last - step; column >= 0; column -= step) {
    kr_part panel = panel_at(triangle, column), own = kr_part_from(vectors, column, 0);
    kr_part_subtract_product("TN", step, count, order - column - step, kr_part_from(panel, step, 0),
                             kr_part_from(own, step, 0), own);
    kr_part_solve('L', 'T', step, count, panel, own);
  }
}

/* Between whole vectors and this rank's block-cyclic part of them. */
static void copy_vectors(const kr_triangle_shape *shape, double *whole, int64_t count, void *local,
                         bool inward) {
  int64_t rows = kr_axis_count(shape->grid.rows, shape->order);
  for (int64_t j = 0; j < kr_axis_count(shape->grid.columns, count); j++)
    for (int64_t i = 0; i < rows; i++) {
      double *value = whole + kr_axis_global(shape->grid.rows, i) +
                      kr_axis_global(shape->grid.columns, j) * shape->order;
      if (!inward)
        *value = shape->single ? ((float *)local)[i + j * rows] : ((double *)local)[i + j * rows];
      else if (shape->single)
        ((float *)local)[i + j * rows] = (float)*value;
      else
        ((double *)local)[i + j * rows] = *value;
    }
}

bool kr_triangle_solve(kr_context *context, const kr_triangle *triangle, double *vectors,
                       int64_t count) {
  const kr_triangle_shape *shape = &triangle->shape;
  int64_t rows = kr_axis_count(shape->grid.rows, shape->order);
  void *local = kr_allocate(context, rows * kr_min(count, KR_PBLAS_STEP), element_size(shape));
  bool ok = kr_agree(context), flushed = kr_flush_subnormals(true);
  /* In batches no wider than the work panels whose size the plan has checked. */
  for (int64_t done = 0; ok && shape->order && done < count; done += KR_PBLAS_STEP) {
    int64_t batch = kr_min(KR_PBLAS_STEP, count - done);
    double *whole = vectors + done * shape->order;
    copy_vectors(shape, whole, batch, local, true);
    substitute(triangle,
               kr_part_make(triangle->blacs, shape->grid, 0, shape->order, batch, shape->single,
                            local, rows),
               batch);
    memset(whole, 0, (size_t)(batch * shape->order) * sizeof *whole);
    copy_vectors(shape, whole, batch, local, false);
    kr_sum(context, whole, batch * shape->order);
  }
  kr_flush_subnormals(flushed);
  kr_free(local);
  return ok;
}
