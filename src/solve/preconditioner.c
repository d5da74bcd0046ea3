#include "solve/preconditioner.h"

#include "base/comm.h"
#include "linalg/dense.h"
#include "neighbors/nearest.h"

/* A few roundings of fp32: it keeps the factorisation from breaking down on directions that it
 * cannot resolve, and leaves those to the iteration. */
constexpr double SINGLE_SHIFT = 5e-7;
/* The share of its diagonal that the Schur complement's fp32 factor resolves well. */
constexpr double RESOLVED = 2e-5;

/* Two samples that nearly repeat each other leave a direction that fp32 cannot resolve, unless the
 * ridge lifts it. With one of them in the low-rank factor, it is gone. False, without a failure, if
 * more than `room` would have to join it. */
static bool pivot_on_twins(kr_context *context, kr_low_rank *low_rank, int64_t room) {
  const kr_system *system = low_rank->system;
  kr_rows all = system->rows;
  if (kr_low_rank_excess(low_rank) * RESOLVED < 1)
    return true;
  kr_pool pool = {};
  double *gaps = KR_TAKE(context, &pool, double, all.records->total);
  int64_t *twins = KR_TAKE(context, &pool, int64_t, all.count), count = 0;
  bool ok = kr_agree(context) && kr_gaps_to_earlier(context, system->op, all.records, gaps);
  for (int64_t row = 0; ok && row < all.count; row++)
    if (low_rank->remaining[row] > 0 &&
        gaps[kr_sample_of(all, row)] * low_rank->diagonal[row] + 2 * system->ridge[row] <
            RESOLVED * low_rank->remaining[row])
      twins[count++] = row;
  ok = ok && kr_largest(context, count) <= room &&
       kr_low_rank_include(context, low_rank, twins, count);
  kr_pool_release(&pool);
  return ok;
}

bool kr_precondition_whole(kr_context *context, kr_preconditioner *self, kr_grid grid, bool full,
                           int64_t room) {
  kr_low_rank *low_rank = &self->low_rank;
  if (!kr_has_saved_complement(context, low_rank) &&
      (context->status || !pivot_on_twins(context, low_rank, room)))
    return context->status == KR_OK;
  int64_t rows = low_rank->system->rows.count, order = 0;
  self->whole_rows = kr_allocate(context, rows - low_rank->size, sizeof(int64_t));
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0; i < rows; i++)
    if (low_rank->remaining[i] > 0)
      self->whole_rows[order++] = i;
  kr_assembly assembly = {.system = low_rank->system,
                          .low_rank = low_rank,
                          .list = self->whole_rows,
                          .shift = SINGLE_SHIFT};
  if (!kr_stored_build(context, assembly, kr_triangle_plan(order, grid, full, true), true,
                       &self->whole))
    return false;
  if (self->whole.minor)
    kr_preconditioner_drop_tail(self);
  return true;
}

bool kr_precondition_blocks(kr_context *context, kr_preconditioner *self, int64_t block_size) {
  const kr_system *system = self->low_rank.system;
  return (self->cells.count || kr_cells_find(context, &self->pool, system->op, system->rows.records,
                                             system->seed, &self->cells)) &&
         kr_blocks_build(context, &self->low_rank, &self->cells, block_size, &self->blocks);
}

void kr_preconditioner_drop_tail(kr_preconditioner *self) {
  kr_stored_release(&self->whole);
  kr_free(self->whole_rows);

  self->whole_rows = nullptr;
  kr_blocks_release(&self->blocks);
}

void kr_preconditioner_release(kr_preconditioner *self) {
  kr_preconditioner_drop_tail(self);
  kr_low_rank_release(&self->low_rank);
  kr_pool_release(&self->pool);
  *self = (kr_preconditioner){};
}

static void substitute_backward(const kr_context *context, const kr_low_rank *low_rank,
                                double *vectors, int64_t count, double *work) {
  int64_t rows = low_rank->system->rows.count;
  for (int64_t c = low_rank->chunk_count - 1; c >= 0; c--) {
    const kr_low_rank_chunk *chunk = &low_rank->chunks[c];
    int64_t width = chunk->width;
    kr_take_rows(vectors, rows, count, chunk->pivots, width, work);
    kr_gemm("NN", width, count, chunk->rows.local.count, -1, chunk->rows.local.values, width,
            vectors + chunk->rows.first, rows, context->rank == 0, work, width);
    kr_sum(context, work, width * count);
    kr_solve_lower('T', width, count, chunk->corner, width, work, width);
    kr_put_rows(vectors, rows, count, chunk->pivots, width, work);
  }
}

static bool solve_whole(kr_context *context, const kr_preconditioner *self, double *vectors,
                        int64_t count, double *work) {
  int64_t rows = self->low_rank.system->rows.count, order = rows - self->low_rank.size;
  kr_take_rows(vectors, rows, count, self->whole_rows, order, work);
  if (!kr_triangle_solve(context, self->whole.matrix, KR_BOTH_HALVES, work, count))
    return false;
  kr_put_rows(vectors, rows, count, self->whole_rows, order, work);
  return true;
}

bool kr_preconditioner_apply(kr_context *context, const kr_preconditioner *self, double *vectors,
                             int64_t count) {
  int64_t work_rows = self->whole.matrix ? self->low_rank.system->rows.count : KR_CHUNK_WIDTH;
  double *work = kr_allocate(context, work_rows * count, sizeof *work);
  bool ok = kr_agree(context);
  if (ok)
    kr_low_rank_forward(context, &self->low_rank, vectors, count, work);
  ok = ok && (self->whole.matrix
                  ? solve_whole(context, self, vectors, count, work)
                  : kr_blocks_solve(context, &self->blocks, &self->low_rank, vectors, count));
  if (ok)
    substitute_backward(context, &self->low_rank, vectors, count, work);
  kr_free(work);
  return ok;
}
