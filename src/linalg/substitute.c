/* Solves with a factored triangle. */
#include "base/comm.h"
#include "linalg/dense.h"
#include "linalg/panels.h"

#include <string.h>

static void substitute(const kr_triangle *triangle, kr_halves halves, kr_part vectors,
                       int64_t count) {
  int64_t order = triangle->shape.order, step = triangle->shape.panel_width;
  int64_t last = (order - 1) / step * step;
  for (int64_t column = 0; halves & KR_FORWARD && column < last; column += step) {
    kr_part panel = kr_panel_at(triangle, column), own = kr_part_from(vectors, column, 0);
    kr_part_solve('L', 'N', step, count, panel, own);
    kr_part_subtract_product("NN", order - column - step, count, step, kr_part_from(panel, step, 0),
                             own, kr_part_from(own, step, 0));
  }
  kr_part corner = kr_panel_at(triangle, last), end = kr_part_from(vectors, last, 0);
  if (halves == KR_BOTH_HALVES)
    kr_part_solve_both(order - last, count, corner, end);
  else
    kr_part_solve('L', halves == KR_FORWARD ? 'N' : 'T', order - last, count, corner, end);
  for (int64_t column = last - step; halves & KR_BACKWARD && column >= 0; column -= step) {
    kr_part panel = kr_panel_at(triangle, column), own = kr_part_from(vectors, column, 0);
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

bool kr_triangle_solve(kr_context *context, const kr_triangle *triangle, kr_halves halves,
                       double *vectors, int64_t count) {
  const kr_triangle_shape *shape = &triangle->shape;
  int64_t rows = kr_axis_count(shape->grid.rows, shape->order);
  void *local = kr_allocate(context, rows * kr_min(count, KR_PBLAS_STEP), kr_element_size(shape));
  bool ok = kr_agree(context), flushed = kr_flush_subnormals(true);
  /* In batches no wider than the work panels whose size the plan has checked. */
  for (int64_t done = 0; ok && shape->order && done < count; done += KR_PBLAS_STEP) {
    int64_t batch = kr_min(KR_PBLAS_STEP, count - done);
    double *whole = vectors + done * shape->order;
    copy_vectors(shape, whole, batch, local, true);
    substitute(triangle, halves,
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
