#include "neighbors/nearest.h"

#include "base/comm.h"
#include "base/sort.h"
#include "kernel/sweep.h"
#include "neighbors/flat.h"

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

typedef struct {
  kr_ranking ranking;
  const double *diagonal; /* or NULL */
  double factor;          /* from the operator's value to a distance */
} tile_search;

static void keep_nearest(void *user, const kr_tile *tile) {
  const tile_search *self = user;
  int64_t rows = tile->rows.count;
  kr_tile_fill(tile, tile->buffer, rows);
  for (int64_t j = 0, place = tile->columns.first; j < tile->columns.count; j++, place++)
    for (int64_t i = 0; i < rows; i++) {
      double distance =
          self->factor * tile->buffer[i + j * rows] + (self->diagonal ? self->diagonal[place] : 0);
      if (distance <= kr_ranking_bar(self->ranking, tile->rows.first + i))
        kr_ranking_offer(self->ranking, tile->rows.first + i, place, distance);
    }
}

/* Each rank may have candidates of its own too. */
static bool search(kr_context *context, const kr_operator *op, kr_rows queries, kr_rows candidates,
                   const double *diagonal, kr_ranking ranking) {
  kr_ranking_start(ranking, queries.count);
  tile_search tiles = {ranking, diagonal, kr_is_distance(op->kernel.function->radial) ? 1 : -2};
  bool ok = op->is_euclidean ? kr_search_flat(context, queries, candidates, ranking)
                             : kr_sweep_run(context, &(kr_sweep){.op = op,
                                                                 .rows = queries,
                                                                 .columns = candidates,
                                                                 .grid = kr_grid_make(1, 0, 1, 128),
                                                                 .buffered = true,
                                                                 .visit = keep_nearest,
                                                                 .user = &tiles});
  kr_ranking_sort(ranking, queries.count);
  for (int64_t i = 0; op->is_euclidean && i < queries.count * ranking.count; i++)
    ranking.distances[i] = sqrt(ranking.distances[i]);
  return ok;
}

bool kr_nearest_rows(kr_context *context, const kr_operator *op, kr_rows candidates, kr_rows group,
                     int64_t count, int64_t *nearest) {
  kr_pool pool = {};
  int64_t *samples = KR_TAKE(context, &pool, int64_t, candidates.count + group.count);
  int64_t *places = KR_TAKE(context, &pool, int64_t, candidates.count);
  kr_ranking closest = kr_ranking_take(context, &pool, candidates.count, 1);
  double *keys = KR_TAKE(context, &pool, double, candidates.count);
  bool ok = kr_agree(context) &&
            search(context, op, samples_of(candidates, samples, places),
                   samples_of(group, samples + candidates.count, nullptr), nullptr, closest);
  if (ok) {
    for (int64_t i = 0; i < candidates.count; i++)
      keys[i] = closest.distances[places[i]];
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

bool kr_gaps_to_earlier(kr_context *context, const kr_operator *op, const kr_sharded *records,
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

bool kr_nearest_samples(kr_context *context, const kr_operator *op, kr_rows queries,
                        kr_rows candidates, int64_t count, int64_t *places, double *distances) {
  bool by_kernel = !op->is_euclidean && !kr_is_distance(op->kernel.function->radial);
  double *diagonal = by_kernel ? kr_allocate(context, candidates.count, sizeof *diagonal) : nullptr;
  bool ok =
      kr_agree(context) && (!diagonal || kr_diagonal(context, op, candidates, diagonal)) &&
      search(context, op, queries, candidates, diagonal, (kr_ranking){count, places, distances});
  kr_free(diagonal);
  return ok;
}

bool kr_least_distances(kr_context *context, const kr_operator *op, const kr_sharded *queries,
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
