#include "neighbors/nearest.h"

#include "base/comm.h"
#include "base/sort.h"
#include "kernel/sweep.h"

#include <math.h>

/* The value rows of these rows' samples. places[i], unless NULL, is row i's among them. */
static kr_rows samples_of(kr_rows rows, int64_t *samples, int64_t *places) {
  int64_t count = 0;
  for (int64_t i = 0; i < rows.count; i++) {
    int64_t sample = kr_sample_of(rows, rows.list[i]);
    if (!count || samples[count - 1] != sample)
      samples[count++] = sample;
    if (places)
      places[i] = count - 1;
  }
  return kr_rows_select(kr_value_rows(rows.records), samples, count);
}

static void keep_largest(void *user, const kr_tile *tile) {
  double *largest = (double *)user + tile->rows.first;
  int64_t rows = tile->rows.count;
  kr_tile_fill(tile, tile->buffer, rows);
  for (const double *column = tile->buffer; column < tile->buffer + rows * tile->columns.count;
       column += rows)
    for (int64_t i = 0; i < rows; i++)
      largest[i] = column[i] > largest[i] ? column[i] : largest[i];
}

bool kr_nearest_rows(kr_context *context, const kr_operator *op, kr_rows candidates, kr_rows group,
                     int64_t count, int64_t *nearest) {
  kr_pool pool = {0};
  int64_t *samples = KR_TAKE(context, &pool, int64_t, candidates.count + group.count);
  int64_t *places = KR_TAKE(context, &pool, int64_t, candidates.count);
  double *likeness = KR_TAKE(context, &pool, double, candidates.count);
  double *keys = KR_TAKE(context, &pool, double, candidates.count);
  bool ok = kr_agree(context) &&
            kr_sweep_run(context,
                         &(kr_sweep){.op = op,
                                     .rows = samples_of(candidates, samples, places),
                                     .columns = samples_of(group, samples + candidates.count, NULL),
                                     .grid = kr_grid_make(1, 0, 1, 128),
                                     .buffered = true,
                                     .visit = keep_largest,
                                     .user = likeness});
  if (ok) {
    for (int64_t i = 0; i < candidates.count; i++)
      keys[i] = -likeness[places[i]];
    kr_order_by_key(places, candidates.count, keys);
    for (int64_t i = 0; i < count; i++)
      nearest[i] = candidates.list[places[i]];
    kr_sort_indices(nearest, count);
  }
  kr_pool_release(&pool);
  return ok;
}

typedef struct {
  const double *diagonal;
  double *closeness; /* the largest of 2 K(i, j) - K(j, j) over j < i */
} gap_search;

static void keep_closest(void *user, const kr_tile *tile) {
  const gap_search *self = user;
  int64_t rows = tile->rows.count;
  double *closeness = self->closeness + tile->rows.first;
  kr_tile_fill(tile, tile->buffer, rows);
  for (int64_t j = 0; j < tile->columns.count; j++) {
    double own = self->diagonal[tile->columns.first + j];
    for (int64_t i = tile->rows.first == tile->columns.first ? j + 1 : 0; i < rows; i++) {
      double value = 2 * tile->buffer[i + j * rows] - own;
      closeness[i] = value > closeness[i] ? value : closeness[i];
    }
  }
}

bool kr_gaps_to_earlier(kr_context *context, const kr_operator *op, const kr_spread *records,
                        double *gaps) {
  kr_rows samples = kr_value_rows(records);
  double *diagonal = kr_allocate(context, samples.count, sizeof *diagonal);
  for (int64_t i = 0; i < samples.count; i++)
    gaps[i] = -INFINITY;
  bool ok =
      kr_agree(context) && kr_diagonal(context, op, samples, diagonal) &&
      kr_sweep_run(context, &(kr_sweep){.op = op,
                                        .rows = samples,
                                        .columns = samples,
                                        .grid = kr_grid_make(context->ranks, context->rank, 0, 128),
                                        .lower = true,
                                        .buffered = true,
                                        .visit = keep_closest,
                                        .user = &(gap_search){diagonal, gaps}});
  if (ok)
    kr_maximize(context, gaps, samples.count);
  for (int64_t i = 0; ok && i < samples.count; i++)
    gaps[i] = diagonal[i] - gaps[i];
  kr_free(diagonal);
  return ok;
}
