#include "neighbors/nearest.h"

#include "base/comm.h"
#include "base/sort.h"
#include "kernel/sweep.h"

#include <math.h>
#include <string.h>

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

typedef struct {
  int64_t count;
  const double *diagonal; /* NULL if the operator gives distances */
  int64_t *places;
  double *distances;
} ranking;

static void keep_nearest(void *user, const kr_tile *tile) {
  const ranking *self = user;
  int64_t rows = tile->rows.count, count = self->count;
  kr_tile_fill(tile, tile->buffer, rows);
  for (int64_t j = 0, place = tile->columns.first; j < tile->columns.count; j++, place++)
    for (int64_t i = 0; i < rows; i++) {
      double value = tile->buffer[i + j * rows];
      double distance = self->diagonal ? self->diagonal[place] - 2 * value : value;
      int64_t first = (tile->rows.first + i) * count, at = first + count - 1;
      if (!(distance < self->distances[at]))
        continue;
      for (; at > first && distance < self->distances[at - 1]; at--) {
        self->distances[at] = self->distances[at - 1];
        self->places[at] = self->places[at - 1];
      }
      self->distances[at] = distance;
      self->places[at] = place;
    }
}

bool kr_nearest_samples(kr_context *context, const kr_operator *op, kr_rows queries,
                        kr_rows candidates, int64_t count, int64_t *places, double *distances) {
  bool is_kernel = !kr_is_distance(op->kernel.function->radial);
  double *diagonal = is_kernel ? kr_allocate(context, candidates.count, sizeof *diagonal) : NULL;
  for (int64_t i = 0; i < queries.count * count; i++) {
    distances[i] = INFINITY;
    places[i] = i % count;
  }
  bool ok =
      kr_agree(context) && (!diagonal || kr_diagonal(context, op, candidates, diagonal)) &&
      kr_sweep_run(context, &(kr_sweep){.op = op,
                                        .rows = queries,
                                        .columns = candidates,
                                        .grid = kr_grid_make(1, 0, 1, 128),
                                        .buffered = true,
                                        .visit = keep_nearest,
                                        .user = &(ranking){count, diagonal, places, distances}});
  kr_free(diagonal);
  return ok;
}

bool kr_least_distances(kr_context *context, const kr_operator *op, const kr_spread *queries,
                        kr_rows candidates, double *distances) {
  int64_t count = queries->local.count;
  int64_t *own = kr_allocate(context, 2 * count, sizeof *own);
  for (int64_t i = 0; own && i < count; i++)
    own[i] = queries->first + i;
  memset(distances, 0, (size_t)queries->total * sizeof *distances);
  bool ok = kr_agree(context) && own &&
            kr_nearest_samples(context, op, kr_rows_select(kr_value_rows(queries), own, count),
                               candidates, 1, own + count, distances + queries->first);
  if (ok)
    kr_sum(context, distances, queries->total);
  kr_free(own);
  return ok;
}
