#include "neighbors/cells.h"

#include "base/comm.h"
#include "base/random.h"
#include "base/sort.h"
#include "kernel/sweep.h"

#include <math.h>

int64_t kr_cell_count(int64_t samples) {
  return kr_min(samples, kr_max(1024, kr_min(2048, samples / 8)));
}

typedef struct {
  int64_t count;
  const int64_t *landmarks;
  const double *scales; /* one over the root of each landmark's own kernel */
  double *similarities, *nearest, *distances;
} search;

static void visit(void *user, const kr_tile *tile) {
  const search *self = user;
  int64_t rows = tile->rows.count, first = tile->rows.first;
  int64_t landmark = kr_interval_of(self->landmarks, self->count, first);
  landmark += self->landmarks[landmark] < first;
  kr_tile_fill(tile, tile->buffer, rows);
  for (int64_t j = 0; j < tile->columns.count; j++) {
    int64_t cell = tile->columns.first + j;
    const double *column = tile->buffer + j * rows;
    for (int64_t i = 0; i < rows; i++)
      if (column[i] * self->scales[cell] > self->similarities[first + i]) {
        self->similarities[first + i] = column[i] * self->scales[cell];
        self->nearest[first + i] = (double)cell;
      }
    for (int64_t l = landmark; l < self->count && self->landmarks[l] < first + rows; l++)
      self->distances[l + cell * self->count] = -log(
          fmax(column[self->landmarks[l] - first] * self->scales[cell] * self->scales[l], 1e-300));
  }
}

bool kr_cells_find(kr_context *context, kr_pool *pool, const kr_operator *op,
                   const kr_sharded *records, uint64_t seed, kr_cells *cells) {
  int64_t samples = records->total, count = kr_cell_count(samples);
  kr_pool work = {};
  *cells = (kr_cells){count, KR_TAKE(context, pool, int64_t, samples),
                      KR_TAKE(context, pool, double, count *count)};
  int64_t *landmarks = KR_TAKE(context, &work, int64_t, count);
  double *scales = KR_TAKE(context, &work, double, count);
  search self = {count,
                 landmarks,
                 scales,
                 KR_TAKE(context, &work, double, samples),
                 KR_TAKE(context, &work, double, samples),
                 cells->distances};
  kr_sweep sweep = {.op = op,
                    .rows = kr_value_rows(records),
                    .columns = kr_rows_select(kr_value_rows(records), landmarks, count),
                    .grid = kr_grid_make(context->ranks, context->rank, context->ranks, 128),
                    .buffered = true,
                    .visit = visit,
                    .user = &self};
  bool ok = kr_agree(context);
  if (ok)
    kr_stratified_sample(seed, samples, count, landmarks);
  ok = ok && kr_diagonal(context, op, sweep.columns, scales);
  for (int64_t l = 0; ok && l < count; l++)
    scales[l] = 1 / sqrt(scales[l]);
  ok = ok && kr_sweep_run(context, &sweep);
  if (ok) {
    kr_sum(context, self.nearest, samples);
    kr_sum(context, cells->distances, count * count);
    for (int64_t i = 0; i < samples; i++)
      cells->cell_of[i] = (int64_t)self.nearest[i];
  }
  kr_pool_release(&work);
  return ok;
}

typedef struct {
  const kr_cells *cells;
  const double *weights;
  double group;
  double *scores, *signs;
} bisection;

/* Sorts by the mean distance to the first `split` cells less that to the others. */
static void sort_between(const bisection *self, int64_t *order, int64_t count, int64_t split) {
  double totals[2] = {1e-300, 1e-300};
  for (int64_t i = 0; i < count; i++)
    totals[i >= split] += self->weights[order[i]];
  for (int64_t i = 0; i < count; i++)
    self->signs[i] = self->weights[order[i]] / (i < split ? totals[0] : -totals[1]);
  for (int64_t j = 0; j < count; j++) {
    const double *distances = self->cells->distances + order[j] * self->cells->count;
    double score = 0;
    for (int64_t i = 0; i < count; i++)
      score += self->signs[i] * distances[order[i]];
    self->scores[order[j]] = score;
  }
  kr_sort_by_key(order, count, self->scores);
}

/* Balanced two-means, cut where the running weight from `before` is a whole number of groups. */
static void bisect(const bisection *self, int64_t *order, int64_t count, double before) {
  enum { ROUNDS = 5 };
  double weight = 0, left = 0;
  for (int64_t i = 0; i < count; i++)
    weight += self->weights[order[i]];
  if (count < 2 || weight < 1.5 * self->group)
    return;
  double cut = round((before + weight / 2) / self->group) * self->group - before;
  int64_t split = 1;
  for (int pass = 0; pass < ROUNDS; pass++) {
    sort_between(self, order, count, split);
    left = self->weights[order[0]];
    for (split = 1; split < count - 1 && left + self->weights[order[split]] / 2 < cut; split++)
      left += self->weights[order[split]];
  }
  bisect(self, order, split, before);
  bisect(self, order + split, count - split, before + left);
}

bool kr_cells_order(kr_context *context, const kr_cells *cells, const double *weights, double group,
                    int64_t *order) {
  double *work = kr_allocate(context, 2 * cells->count, sizeof *work);
  if (!work)
    return false;
  for (int64_t i = 0; i < cells->count; i++)
    order[i] = i;
  bisect(&(bisection){cells, weights, group, work, work + cells->count}, order, cells->count, 0);
  kr_free(work);
  return true;
}
