#include "kernel/product.h"

#include "base/comm.h"
#include "kernel/sweep.h"
#include "linalg/dense.h"

#include <omp.h>
#include <string.h>

/* A tile of this side stays in cache between filling and applying. */
enum { TILE_SIDE = 128, SAMPLES_TO_MULTIPLY = 128, ROWS_TO_MULTIPLY = 8192, VECTORS_FOR_GEMM = 6 };

/* Several vectors on their way through a matrix. */
typedef struct {
  kr_flow first;
  int64_t from_stride, to_stride;
} bundle;

static bundle advance(bundle self, int64_t from, int64_t to) {
  if (self.first.from)
    self.first = (kr_flow){self.first.from + from, self.first.to + to};
  return self;
}

static kr_flow member(bundle self, int64_t vector) {
  return advance(self, vector * self.from_stride, vector * self.to_stride).first;
}

static void apply(const kr_tiles *tiles, const double *tile, int64_t stride, int64_t rows,
                  int64_t columns, int64_t count, bundle forth, bundle back) {
  if (count < VECTORS_FOR_GEMM) {
    for (int64_t v = 0; v < count; v++)
      tiles->apply(tile, stride, rows, columns, member(forth, v), member(back, v));
    return;
  }
  kr_gemm("NN", rows, count, columns, 1, tile, stride, forth.first.from, forth.from_stride, 1,
          forth.first.to, forth.to_stride);
  if (back.first.from)
    kr_gemm("TN", columns, count, rows, 1, tile, stride, back.first.from, back.from_stride, 1,
            back.first.to, back.to_stride);
}

typedef struct {
  int64_t count;
  bundle forth, back;
} product;

static void visit(void *user, const kr_tile *tile) {
  const product *self = user;
  kr_tile_side rows = tile->rows, columns = tile->columns;
  bundle forth = advance(self->forth, columns.first, rows.first), back = {};
  if (rows.first != columns.first)
    back = advance(self->back, rows.first, columns.first);
  if (tile->op->multiply) {
    for (int64_t v = 0; v < self->count; v++)
      tile->op->multiply(tile->op, rows.block, columns.block, member(forth, v), member(back, v),
                         tile->scratch);
  } else {
    kr_tile_fill(tile, tile->buffer, rows.count);
    apply(tile->op->tiles, tile->buffer, rows.count, rows.count, columns.count, self->count, forth,
          back);
  }
}

static bool sweep_product(kr_context *context, kr_sweep sweep, const double *x, int64_t count,
                          double *y) {
  if (sweep.op->product) {
    for (int64_t v = 0; v < count && !context->status; v++)
      sweep.op->product(context, sweep.op, sweep.rows, sweep.columns, x + v * sweep.columns.count,
                        y + v * sweep.rows.count);
    return context->status == KR_OK;
  }
  const kr_operator *op = sweep.op = sweep.op->for_products ? sweep.op->for_products : sweep.op;
  int64_t length = sweep.rows.count, size = count * length;
  /* Apart from y, since one thread's rows are another's columns. */
  double *mirrored = kr_allocate(context, sweep.lower ? size : 0, sizeof *mirrored);
  product self = {count,
                  {{x, y}, sweep.columns.count, length},
                  {{sweep.lower ? x : nullptr, mirrored}, length, length}};
  /* Fewer large samples, so that every thread gets a block. */
  int64_t samples =
      kr_min(SAMPLES_TO_MULTIPLY, kr_round_up(1 + ROWS_TO_MULTIPLY / op->cost.rows_per_sample, 16));
  int64_t block = op->multiply ? samples * op->cost.rows_per_sample
                               : kr_round_up(TILE_SIDE, op->cost.rows_per_sample);
  sweep.grid = kr_grid_make(context->ranks, context->rank, 0, block);
  sweep.buffered = !op->multiply;
  sweep.visit = visit;
  sweep.user = &self;
  memset(y, 0, (size_t)size * sizeof *y);
  bool ok = kr_sweep_run(context, &sweep);
  for (int64_t i = 0; ok && sweep.lower && i < size; i++)
    y[i] += mirrored[i];
  if (ok)
    kr_sum(context, y, size);
  kr_free(mirrored);
  return ok;
}

bool kr_product(kr_context *context, const kr_operator *op, kr_rows rows, kr_rows columns,
                const double *x, int64_t count, double *y, const char *phase) {
  kr_sweep sweep = {.op = op, .rows = rows, .columns = columns, .phase = phase};
  return sweep_product(context, sweep, x, count, y);
}

bool kr_symmetric_product(kr_context *context, const kr_operator *op, kr_rows rows, const double *x,
                          int64_t count, double *y) {
  kr_sweep sweep = {.op = op, .rows = rows, .columns = rows, .lower = true};
  return sweep_product(context, sweep, x, count, y);
}

typedef struct {
  double *values;
  int64_t stride;
} dense_block;

static void fill_in_place(void *user, const kr_tile *tile) {
  const dense_block *self = user;
  kr_tile_fill(tile, self->values + tile->rows.first + tile->columns.first * self->stride,
               self->stride);
}

bool kr_kernel_block(kr_context *context, const kr_operator *op, kr_rows rows, kr_rows columns,
                     double *block) {
  kr_sweep sweep = {.op = op,
                    .rows = rows,
                    .columns = columns,
                    .grid = kr_grid_make(context->ranks, context->rank, context->ranks,
                                         kr_round_up(TILE_SIDE, op->cost.rows_per_sample)),
                    .visit = fill_in_place,
                    .user = &(dense_block){block, rows.count}};
  memset(block, 0, (size_t)(rows.count * columns.count) * sizeof *block);
  if (!kr_sweep_run(context, &sweep))
    return false;
  kr_sum(context, block, rows.count * columns.count);
  return true;
}

/* One block of columns from its diagonal down. `local` runs over this rank's rows, `whole` over
 * all. */
static void apply_block_column(const kr_tiles *tiles, const kr_triangle *matrix, int64_t column,
                               int64_t count, bundle local, bundle whole) {
  const kr_triangle_shape *shape = kr_triangle_shape_of(matrix);
  kr_axis axis = shape->grid.rows;
  int64_t width = kr_min(axis.block, shape->order - column), stride;
  int64_t top = kr_axis_count(axis, column), below = kr_axis_count(axis, column + width);
  const double *values = kr_triangle_at(matrix, column, column, &stride);
  bundle forth = {{whole.first.from + column, local.first.to}, whole.from_stride, local.to_stride};
  bundle back = {{local.first.from, whole.first.to + column}, local.from_stride, whole.to_stride};
  apply(tiles, values, stride, below - top, width, count, advance(forth, 0, top), (bundle){0});
  apply(tiles, values + below - top, stride, kr_axis_count(axis, shape->order) - below, width,
        count, advance(forth, 0, below), advance(back, below, 0));
}

bool kr_stored_product(kr_context *context, const kr_triangle *matrix, const double *x,
                       int64_t count, double *y) {
  const kr_triangle_shape *shape = kr_triangle_shape_of(matrix);
  const kr_tiles *tiles = kr_tiles_for(kr_simd_level());
  kr_grid grid = shape->grid;
  int64_t order = shape->order, rows = kr_axis_count(grid.rows, order), size = rows * count;
  double *local = kr_allocate(context, size * (1 + context->threads), sizeof *local);
  bool ok = kr_agree(context);
  if (ok) {
    memset(y, 0, (size_t)(order * count) * sizeof *y);
    for (int64_t v = 0; v < count; v++)
      for (int64_t i = 0; i < rows; i++)
        local[i + v * rows] = x[kr_axis_global(grid.rows, i) + v * order];
#pragma omp parallel for schedule(static, 1)
    for (int64_t j = 0; j < kr_axis_count(grid.columns, order); j += grid.columns.block)
      apply_block_column(tiles, matrix, kr_axis_global(grid.columns, j), count,
                         (bundle){{local, local + size * (1 + omp_get_thread_num())}, rows, rows},
                         (bundle){{x, y}, order, order});
    for (int64_t v = 0; v < count * context->threads; v++)
      for (int64_t i = 0; i < rows; i++)
        y[kr_axis_global(grid.rows, i) + v % count * order] += local[size + i + v * rows];
    kr_sum(context, y, order * count);
  }
  kr_free(local);
  return ok;
}
