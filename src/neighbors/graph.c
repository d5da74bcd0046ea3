#include "neighbors/graph.h"

#include "base/comm.h"
#include "neighbors/flat.h"

#include <math.h>
#include <omp.h>

/* Numbers that the ranks exchange for one batch of queries; points added between two reports. */
enum { BATCH = 1 << 20, ADDED_AT_ONCE = 1 << 14 };
constexpr double FARTHEST = 1e12;

bool kr_fail_graph_memory(kr_context *context) {
  return kr_fail(context, KR_ERROR_MEMORY,
                 "out of memory for the search graph; use more nodes, or --method exact");
}

kr_graph *kr_graph_start(kr_context *context, const kr_sharded *records, kr_metric metric,
                         int64_t shard_count) {
  const kr_ragged *local = &records->local;
  double extent = 1e-150;
  for (int64_t i = 0; local->count && i < local->offsets[local->count]; i++)
    extent = fabs(local->values[i]) > extent ? fabs(local->values[i]) : extent;
  kr_maximize(context, &extent, 1);
  int64_t width = kr_round_up(kr_largest(context, kr_longest_record(local)), KR_FLOAT_PADDING);
  kr_pool pool = {};
  kr_graph *self = KR_TAKE(context, &pool, kr_graph, 1);
  int64_t *starts = KR_TAKE(context, &pool, int64_t, shard_count + 1);
  kr_hnsw **shards = KR_TAKE(context, &pool, kr_hnsw *, shard_count);
  if (!kr_agree(context) || !self) {
    kr_pool_release(&pool);
    return nullptr;
  }
  *self = (kr_graph){metric, width, ldexp(1, -ilogb(extent)), shard_count, starts, shards, 1, pool};
  return self;
}

void kr_graph_destroy(kr_graph *self) {
  kr_pool pool = self ? self->pool : (kr_pool){};
  for (int64_t shard = 0; self && shard < self->shard_count; shard++)
    kr_hnsw_destroy(self->shards[shard]);
  kr_pool_release(&pool);
}

bool kr_graph_add_shard(kr_context *context, kr_graph *self, int64_t shard, uint64_t seed) {
  int64_t count = self->starts[shard + 1] - self->starts[shard];
  if (count > INT32_MAX)
    return kr_fail(context, KR_ERROR_MEMORY,
                   "a rank's graph holds at most 2^31 points; use more ranks");
  return !count ||
         (self->shards[shard] =
              kr_hnsw_create(count, self->width,
                             kr_tiles_for(kr_simd_level())->float_metrics[self->metric], seed)) ||
         kr_fail_graph_memory(context);
}

double kr_graph_point(const kr_graph *self, const kr_ragged *records, int64_t index, float *point) {
  const double *features = kr_record(records, index);
  int64_t length = kr_min(kr_record_length(records, index), self->width);
  for (int64_t k = 0; k < self->width; k++)
    point[k] = k < length ? (float)fmax(fmin(features[k] * self->scale, FARTHEST), -FARTHEST) : 0;
  return kr_norm(self->metric, features + length, kr_record_length(records, index) - length);
}

/* In a scattered order, since sorted data make a poor graph. */
static bool add_points(kr_context *context, const kr_graph *self, const kr_ragged *records,
                       uint64_t seed) {
  kr_pool pool = {};
  int64_t count = records->count, *order = KR_TAKE(context, &pool, int64_t, count), failures = 0;
  double *keys = KR_TAKE(context, &pool, double, count);
  float *points = KR_TAKE(context, &pool, float, self->width * context->threads);
  if (!context->status)
    kr_shuffle(seed, count, keys, order);
  for (int64_t done = 0, end; !context->status && !failures && done < count; done = end) {
    kr_progress(context, "linking neighbours", (double)done / (double)count);
    end = kr_min(count, done ? done + ADDED_AT_ONCE : 1);
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : failures)
    for (int64_t i = done; i < end; i++) {
      float *point = points + self->width * omp_get_thread_num();
      kr_graph_point(self, records, order[i], point);
      failures += !kr_hnsw_add(self->shards[context->rank], order[i], point);
    }
  }
  kr_progress(context, "linking neighbours", 1);
  kr_pool_release(&pool);
  return !failures || kr_fail_graph_memory(context);
}

kr_graph *kr_graph_build(kr_context *context, const kr_sharded *records, kr_metric metric,
                         uint64_t seed) {
  kr_graph *self = kr_graph_start(context, records, metric, context->ranks);
  if (!self)
    return nullptr;
  for (int rank = 0; rank <= context->ranks; rank++)
    self->starts[rank] = records->starts[rank];
  if (kr_graph_add_shard(context, self, context->rank, seed))
    add_points(context, self, &records->local, seed);
  if (kr_agree(context))
    return self;
  kr_graph_destroy(self);
  return nullptr;
}

/* One batch, with `span` queries of each rank. */
typedef struct {
  const kr_graph *graph;
  int64_t span, *counts, *words, *list;
  kr_ragged asked;
  kr_ranking offered, received;
  float *points;
  kr_ranking found; /* a row for each thread */
} batch;

static bool ask_shards(const batch *self, int64_t query) {
  const kr_graph *graph = self->graph;
  int64_t count = self->found.count, thread = omp_get_thread_num();
  float *point = self->points + thread * graph->width;
  int64_t *numbers = self->found.places + thread * count;
  double *distances = self->found.distances + thread * count;
  double beyond = kr_graph_point(graph, &self->asked, query, point);
  double unit =
      graph->metric == KR_MANHATTAN ? 1 / graph->scale : 1 / (graph->scale * graph->scale);
  for (int64_t shard = 0; shard < graph->shard_count; shard++) {
    int64_t found = graph->shards[shard]
                        ? kr_hnsw_search(graph->shards[shard], point, count, numbers, distances)
                        : 0;
    if (found < 0)
      return false;
    for (int64_t i = 0; i < found; i++)
      kr_ranking_offer(self->offered, query, graph->starts[shard] + numbers[i],
                       unit * distances[i] + beyond);
  }
  return true;
}

/* Every rank fetches all the queries of the batch. */
static bool share_queries(kr_context *context, batch *self, kr_rows queries, int64_t first,
                          int64_t own) {
  int64_t *starts = self->counts + context->ranks;
  kr_starts(context, own, starts);
  double *samples = self->received.distances;
  for (int64_t i = 0; i < starts[context->ranks]; i++)
    samples[i] = 0;
  for (int64_t i = 0; i < own; i++)
    samples[starts[context->rank] + i] = (double)kr_row_at(queries, first + i);
  kr_sum(context, samples, starts[context->ranks]);
  for (int64_t i = 0; i < starts[context->ranks]; i++)
    self->list[i] = (int64_t)samples[i];
  for (int rank = 0; rank < context->ranks; rank++) {
    self->words[rank] = (starts[rank + 1] - starts[rank]) * self->found.count;
    self->counts[rank] = own * self->found.count;
  }
  return kr_sharded_fetch(context, queries.records, self->list, starts[context->ranks],
                          &self->asked);
}

static bool search_batch(kr_context *context, batch *self, kr_rows queries, int64_t first,
                         kr_ranking ranking) {
  int64_t own = kr_max(0, kr_min(self->span, queries.count - first)), count = ranking.count,
          failures = 0;
  if (!share_queries(context, self, queries, first, own))
    return false;
  kr_ranking_start(self->offered, self->asked.count);
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : failures)
  for (int64_t query = 0; query < self->asked.count; query++)
    failures += !ask_shards(self, query);
  if (failures)
    kr_fail_graph_memory(context);
  if (!kr_exchange(context, self->offered.places, self->words, self->received.places,
                   self->counts) ||
      !kr_exchange(context, self->offered.distances, self->words, self->received.distances,
                   self->counts))
    return false;
#pragma omp parallel for
  for (int64_t query = 0; query < own; query++)
    for (int64_t rank = 0; rank < context->ranks; rank++)
      for (int64_t at = (rank * own + query) * count, end = at + count; at < end; at++)
        kr_ranking_offer(ranking, first + query, self->received.places[at],
                         self->received.distances[at]);
  return true;
}

bool kr_graph_search(kr_context *context, const kr_graph *graph, kr_rows queries,
                     kr_ranking ranking) {
  int64_t most = kr_largest(context, queries.count), count = ranking.count;
  int64_t span = kr_min(most, 1 + BATCH / (context->ranks * (count + graph->width))),
          all = span * context->ranks;
  kr_pool pool = {};
  batch self = {.graph = graph,
                .span = span,
                .counts = KR_TAKE(context, &pool, int64_t, 2L * context->ranks + 1),
                .words = KR_TAKE(context, &pool, int64_t, context->ranks),
                .list = KR_TAKE(context, &pool, int64_t, all),
                .offered = kr_ranking_take(context, &pool, all, count),
                .received = kr_ranking_take(context, &pool, all, count),
                .points = KR_TAKE(context, &pool, float, graph->width * context->threads),
                .found = kr_ranking_take(context, &pool, context->threads, count)};
  for (int64_t shard = 0; shard < graph->shard_count; shard++)
    if (graph->shards[shard])
      kr_hnsw_set_effort(graph->shards[shard], graph->effort);
  kr_ranking_start(ranking, queries.count);
  bool ok = kr_agree(context);
  for (int64_t first = 0; ok && first < most; first += span)
    ok = search_batch(context, &self, queries, first, ranking);
  kr_ranking_sort(ranking, queries.count);
  for (int64_t i = 0; graph->metric != KR_MANHATTAN && i < queries.count * count; i++)
    ranking.distances[i] = sqrt(ranking.distances[i]);
  kr_ragged_release(&self.asked);
  kr_pool_release(&pool);
  return ok;
}
