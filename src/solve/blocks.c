#include "solve/blocks.h"

#include "base/comm.h"
#include "base/sort.h"
#include "linalg/dense.h"
#include "neighbors/nearest.h"
#include "solve/assemble.h"

#include <math.h>
#include <string.h>

/* The rows outside the low-rank factor, cell after cell. */
typedef struct {
  const kr_cells *cells;
  int64_t length;
  int64_t *rows;
  int64_t *order;  /* of the cells */
  int64_t *starts; /* of the cells in that order, among the rows */
  int64_t *ranked;
  double *distances;
} sequence;

static bool build_sequence(kr_context *context, kr_pool *pool, const kr_low_rank *low_rank,
                           int64_t size, sequence *self) {
  kr_rows all = low_rank->system->rows;
  int64_t cells = self->cells->count, samples = all.records->total;
  self->rows = KR_TAKE(context, pool, int64_t, self->length);
  self->order = KR_TAKE(context, pool, int64_t, cells);
  self->starts = KR_TAKE(context, pool, int64_t, cells + 1);
  self->ranked = KR_TAKE(context, pool, int64_t, cells);
  self->distances = KR_TAKE(context, pool, double, cells);
  double *weights = KR_TAKE(context, pool, double, cells);
  int64_t *next = KR_TAKE(context, pool, int64_t, cells);
  if (!kr_agree(context))
    return false;
  for (int64_t sample = 0; sample < samples; sample++)
    for (int64_t row = kr_first_row(all, sample); row < kr_first_row(all, sample + 1); row++)
      weights[self->cells->cell_of[sample]] += low_rank->remaining[row] > 0;
  kr_cells_order(context, self->cells, weights, (double)size, self->order);
  if (!kr_agree(context))
    return false;
  kr_broadcast(context, self->order, (size_t)cells * sizeof(int64_t), 0);
  for (int64_t place = 0; place < cells; place++) {
    next[self->order[place]] = self->starts[place];
    self->starts[place + 1] = self->starts[place] + (int64_t)weights[self->order[place]];
  }
  for (int64_t sample = 0; sample < samples; sample++)
    for (int64_t row = kr_first_row(all, sample); row < kr_first_row(all, sample + 1); row++)
      if (low_rank->remaining[row] > 0)
        self->rows[next[self->cells->cell_of[sample]]++] = row;
  return true;
}

/* Up to `most` rows before `begin`, from the cells nearest to those of the rows up to `end`. */
static int64_t list_candidates(const sequence *self, int64_t begin, int64_t end, int64_t most,
                               int64_t *candidates) {
  const kr_cells *cells = self->cells;
  int64_t first = kr_interval_of(self->starts, cells->count, begin), taken = 0;
  int64_t last = kr_interval_of(self->starts, cells->count, end - 1);
  for (int64_t place = 0; place <= first; place++) {
    const double *distances = cells->distances + self->order[place] * cells->count;
    self->distances[place] = INFINITY;
    for (int64_t own = first; own <= last; own++)
      self->distances[place] = fmin(self->distances[place], distances[self->order[own]]);
  }
  kr_order_by_key(self->ranked, first + 1, self->distances);
  for (int64_t i = 0; i <= first; i++) {
    int64_t place = self->ranked[i];
    for (int64_t at = kr_min(begin, self->starts[place + 1]) - 1;
         at >= self->starts[place] && taken < most; at--)
      candidates[taken++] = self->rows[at];
  }
  return taken;
}

/* Collective. The block's own rows from `begin`, after the earlier rows that are most like one of
 * them. */
static bool choose_rows(kr_context *context, const kr_system *system, const sequence *self,
                        int64_t begin, kr_block *block) {

  int64_t neighbors = block->count - block->own, most = KR_CANDIDATES_PER_NEIGHBOR * neighbors;
  int64_t *own = block->rows + neighbors,
          *candidates = kr_allocate(context, most, sizeof *candidates);
  bool ok = kr_agree(context);
  if (ok) {
    int64_t count = most ? list_candidates(self, begin, begin + block->own, most, candidates) : 0;
    memcpy(own, self->rows + begin, (size_t)block->own * sizeof *own);
    kr_sort_indices(own, block->own);
    kr_sort_indices(candidates, count);
    ok = kr_nearest_rows(context, system->op, kr_rows_select(system->rows, candidates, count),
                         kr_rows_select(system->rows, own, block->own), neighbors, block->rows);
  }
  kr_free(candidates);
  return ok;
}

/* From the block's Schur complement, which it destroys. `work` has two doubles for each row. */
static void invert_block(const kr_low_rank *low_rank, double *values, int64_t stride, double *work,
                         kr_block *block) {
  int64_t count = block->count, neighbors = count - block->own;
  for (int64_t i = 0; i < count; i++)
    work[i] = low_rank->diagonal[block->rows[i]];
  kr_cholesky_with_jitter(count, values, stride, (kr_jitter){1e-16, 10, 17, work}, work + count);
  for (int64_t j = 0; j < block->own; j++)
    block->factor[neighbors + j + j * count] = 1;
  kr_solve_lower('T', count, block->own, values, stride, block->factor, count);
}

/* Collective: every rank builds one block, which may be empty. */
static bool build_block(kr_context *context, const kr_low_rank *low_rank, kr_block *block) {
  enum { TILE = 512 };
  kr_context alone = kr_context_alone(context);
  int64_t tile =
      kr_min(TILE, kr_round_up(2L * TILE / kr_largest(context, context->threads) + 1, KR_PANEL));
  kr_triangle *matrix = kr_triangle_create(
      &alone, kr_triangle_plan(block->count, kr_grid_make(1, 0, 1, tile), true, false));
  if (!matrix)
    kr_fail_as(context, &alone);
  double *work = kr_allocate(context, 2 * block->count, sizeof *work);
  kr_assembly assembly = {.system = low_rank->system, .low_rank = low_rank, .list = block->rows};
  bool ok = kr_agree(context) && kr_assemble(context, assembly, matrix);
  if (ok && block->count) {
    int64_t stride;
    double *values = kr_triangle_at(matrix, 0, 0, &stride);
    invert_block(low_rank, values, stride, work, block);
  }
  kr_free(work);
  kr_triangle_destroy(matrix);
  return ok;
}

bool kr_blocks_build(kr_context *context, const kr_low_rank *low_rank, const kr_cells *cells,
                     int64_t size, kr_blocks *blocks) {
  kr_pool pool = {};
  sequence line = {.cells = cells, .length = low_rank->system->rows.count - low_rank->size};
  int64_t rounds = kr_divide_up(line.length, size * context->ranks);
  size = kr_max(kr_divide_up(line.length, kr_max(rounds, 1) * context->ranks), size / 2 + 1);
  blocks->longest = 2 * size;
  blocks->blocks = KR_TAKE(context, &blocks->pool, kr_block, rounds);
  bool ok = build_sequence(context, &pool, low_rank, size, &line);
  for (int64_t round = 0; ok && round < rounds; round++) {
    kr_progress(context, "forming blocks", (double)round / (double)rounds);
    int64_t begin = kr_min(line.length, (round * context->ranks + context->rank) * size);
    kr_block *block = &blocks->blocks[blocks->count++];
    block->own = kr_min(size, line.length - begin);
    block->count = block->own ? block->own + kr_min(size, begin) : 0;
    block->rows = KR_TAKE(context, &blocks->pool, int64_t, block->count);
    block->factor = KR_TAKE(context, &blocks->pool, double, block->count * block->own);
    ok = choose_rows(context, low_rank->system, &line, begin, block) &&
         build_block(context, low_rank, block) &&
         kr_checkpoint_step(context, low_rank->system->checkpoint, false);
  }
  kr_progress(context, "forming blocks", 1);
  kr_pool_release(&pool);
  return ok;
}

void kr_blocks_release(kr_blocks *blocks) {
  kr_pool_release(&blocks->pool);
  *blocks = (kr_blocks){};
}

/* In runs of columns that stay in cache between their two products, less their zeros. */
static void apply_block(const kr_context *context, const kr_block *block, const double *in,
                        double *out, int64_t count, double *middle) {
  int64_t step = count == 1 && context->threads == 1 ? 32 : KR_CHUNK_WIDTH;
  for (int64_t first = 0; first < block->own; first += step) {
    int64_t width = kr_min(step, block->own - first);
    int64_t height = block->count - block->own + first + width;
    const double *columns = block->factor + first * block->count;
    kr_gemm("TN", width, count, height, 1, columns, block->count, in, block->count, 0, middle,
            width);
    kr_gemm("NN", height, count, width, 1, columns, block->count, middle, width, 1, out,
            block->count);
  }
}

bool kr_blocks_solve(kr_context *context, const kr_blocks *blocks, const kr_low_rank *low_rank,
                     double *vectors, int64_t count) {
  int64_t rows = low_rank->system->rows.count;
  kr_pool pool = {};
  double *result = KR_TAKE(context, &pool, double, rows *count);
  double *in = KR_TAKE(context, &pool, double, blocks->longest *count);
  double *out = KR_TAKE(context, &pool, double, blocks->longest *count);
  double *middle = KR_TAKE(context, &pool, double, KR_CHUNK_WIDTH *count);
  bool ok = kr_agree(context);
  for (int64_t b = 0; ok && b < blocks->count; b++) {
    const kr_block *block = &blocks->blocks[b];
    kr_take_rows(vectors, rows, count, block->rows, block->count, in);
    memset(out, 0, (size_t)(block->count * count) * sizeof *out);
    apply_block(context, block, in, out, count, middle);
    for (int64_t v = 0; v < count; v++)
      for (int64_t i = 0; i < block->count; i++)
        result[block->rows[i] + v * rows] += out[i + v * block->count];
  }
  if (ok)
    kr_sum(context, result, rows * count);
  for (int64_t v = 0; ok && v < count; v++)
    for (int64_t i = 0; i < rows; i++)
      if (low_rank->remaining[i] > 0)
        vectors[i + v * rows] = result[i + v * rows];
  kr_pool_release(&pool);
  return ok;
}
