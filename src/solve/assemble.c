#include "solve/assemble.h"

#include "kernel/sweep.h"
#include "linalg/dense.h"

typedef struct {
  kr_assembly job;
  kr_triangle *matrix;
  int64_t chunk_count;
  kr_ragged *factors; /* the low-rank factor's rows: for each of the two strips, each chunk's */
} assembler;

static bool fetch_factors(kr_context *context, void *user, int strip, kr_rows rows) {
  assembler *self = user;
  bool ok = true;
  for (int64_t c = 0; ok && c < self->chunk_count; c++)
    ok = kr_sharded_fetch(context, &self->job.low_rank->chunks[c].rows, rows.list, rows.count,
                          &self->factors[strip * self->chunk_count + c]);
  return ok;
}

static bool pass_on(kr_context *context, void *user, int64_t column) {
  const assembler *self = user;
  return self->job.advanced(context, self->job.user, column);
}

static const double *factor_of(const assembler *self, kr_tile_side side, int64_t chunk) {
  return kr_record(&self->factors[side.strip * self->chunk_count + chunk], side.offset);
}

static void visit(void *user, const kr_tile *tile) {
  const assembler *self = user;
  kr_tile_side rows = tile->rows, columns = tile->columns;
  bool single = kr_triangle_shape_of(self->matrix)->single, diagonal = rows.first == columns.first;
  int64_t stored_stride;
  void *stored = kr_triangle_at(self->matrix, rows.first, columns.first, &stored_stride);
  double *values = single ? tile->buffer : stored;
  int64_t stride = single ? rows.count : stored_stride;
  kr_tile_fill(tile, values, stride);
  for (int64_t c = 0; c < self->chunk_count; c++) {
    int64_t width = self->job.low_rank->chunks[c].width;
    if (diagonal)
      kr_subtract_gram(rows.count, width, factor_of(self, rows, c), width, values, stride);
    else
      kr_gemm("TN", rows.count, columns.count, width, -1, factor_of(self, rows, c), width,
              factor_of(self, columns, c), width, 1, values, stride);
  }
  for (int64_t i = 0; diagonal && i < rows.count; i++) {
    int64_t row = self->job.list ? self->job.list[rows.first + i] : rows.first + i;
    double *entry = &values[i * (stride + 1)];
    *entry = (*entry + self->job.system->ridge[row]) * (1 + self->job.shift);
  }
  for (int64_t j = 0; single && j < columns.count; j++)
    for (int64_t i = 0; i < rows.count; i++)
      ((float *)stored)[i + j * stored_stride] = (float)values[i + j * stride];
}

bool kr_assemble(kr_context *context, kr_assembly assembly, kr_triangle *matrix) {
  const kr_triangle_shape *shape = kr_triangle_shape_of(matrix);
  assembler self = {assembly, matrix, assembly.low_rank ? assembly.low_rank->chunk_count : 0,
                    nullptr};
  self.factors = kr_allocate(context, 2 * self.chunk_count, sizeof(kr_ragged));
  kr_rows rows = kr_rows_select(assembly.system->rows, assembly.list, shape->order);
  kr_sweep sweep = {.op = assembly.system->op,
                    .rows = rows,
                    .columns = rows,
                    .grid = shape->grid,
                    .lower = true,
                    .buffered = shape->single,
                    .phase = assembly.phase,
                    .visit = visit,
                    .loaded = fetch_factors,
                    .advanced = assembly.advanced ? pass_on : nullptr,
                    .first_column = assembly.first_column,
                    .extra_row_size = assembly.low_rank ? (double)assembly.low_rank->size : 0,
                    .user = &self};
  bool ok = kr_agree(context) && kr_sweep_run(context, &sweep);
  for (int64_t i = 0; self.factors && i < 2 * self.chunk_count; i++)
    kr_ragged_release(&self.factors[i]);
  kr_free(self.factors);
  return ok;
}
