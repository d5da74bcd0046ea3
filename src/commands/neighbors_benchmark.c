/* `neighbors --benchmark`: recall against speed, on a file in the layout of ann-benchmarks. */
#include "base/call.h"
#include "base/comm.h"
#include "commands/neighbors.h"
#include "kernel/features.h"

#include <math.h>
#include <string.h>

/* The curve ends at this recall, or where exact search is as fast. */
constexpr double LAST_RECALL = 0.999;

typedef struct {
  const char *path;
  kr_store *store;
  kr_metric metric;
  bool is_angular; /* then the points are put on the unit sphere */
  int64_t width;
  kr_sharded points, queries;
  kr_operator *op;
  kr_search search;
  kr_ranking truth, found;
  kr_pool pool;
} benchmark;

static bool choose_metric(kr_context *context, const kr_options *options, benchmark *self) {
  json_t *stated = kr_store_read_text(context, self->store, "distance");
  const char *name = stated && !options->metric ? json_string_value(stated) : "euclidean";
  int metric = kr_metric_of(context, options);
  self->metric = metric == KR_MANHATTAN ? KR_MANHATTAN : KR_SQUARED_EUCLIDEAN;
  self->is_angular = strcmp(name, "angular") == 0;
  if (!self->is_angular && strcmp(name, "euclidean") != 0)
    kr_fail(
        context, KR_ERROR_INPUT,
        "%s is for the distance '%s', not for euclidean or angular; --metric chooses one anyway",
        self->path, name);
  json_decref(stated);
  return kr_agree(context);
}

static bool read_points(kr_context *context, benchmark *self, const char *name, int64_t limit,
                        kr_sharded *points) {
  int64_t total, width;
  if (!kr_store_shape(context, self->store, name, &total, &width))
    return false;
  if (!total || !width || (self->width && width != self->width))
    return kr_fail(context, KR_ERROR_INPUT,
                   "%s needs the matrices 'train' and 'test', of one width", self->path);
  self->width = width;
  total = limit ? kr_min(limit, total) : total;
  int64_t first = kr_share_start(total, context->rank, context->ranks),
          count = kr_share_start(total, context->rank + 1, context->ranks) - first;
  int64_t *lengths = kr_allocate(context, count, sizeof *lengths);
  for (int64_t i = 0; lengths && i < count; i++)
    lengths[i] = width;
  if (lengths)
    kr_ragged_shape(context, &points->local, count, lengths);
  kr_free(lengths);
  if (!kr_sharded_join(context, points) ||
      !kr_store_read_rows(context, self->store, name, KR_FLOAT64, first, count,
                          points->local.values))
    return false;
  for (int64_t i = 0; i < count; i++) {
    double *point = kr_record(&points->local, i),
           norm = sqrt(kr_norm(KR_SQUARED_EUCLIDEAN, point, width));
    if (!isfinite(norm))
      kr_fail(context, KR_ERROR_INPUT, "%s: row %ld of '%s' is not finite; correct or remove it",
              self->path, (long)(first + i), name);
    for (int64_t k = 0; self->is_angular && norm > 0 && k < width; k++)
      point[k] /= norm;
  }
  return kr_agree(context);
}

static bool trace_curve(kr_context *context, benchmark *self, double exact_seconds, uint64_t seed) {
  double start = kr_now(), queries = (double)self->queries.total, recall = 0, seconds = 0;
  kr_graph *graph = self->search.graph = kr_graph_build(context, &self->points, self->metric, seed);
  if (!graph)
    return false;
  kr_report(context, "build_seconds", json_real(kr_now() - start));
  json_t *curve = json_array();
  for (int64_t effort = self->truth.count;
       !context->status && recall < LAST_RECALL && seconds < exact_seconds;
       effort += 1 + effort / 4) {
    graph->effort = effort;
    seconds = kr_search_own(context, self->search, &self->queries, self->found);
    recall = kr_count_recalled(self->truth, self->found, 0, self->queries.local.count);
    kr_sum(context, &recall, 1);
    recall /= queries * (double)self->truth.count;
    json_array_append_new(curve, json_pack("{sI sf sf}", "effort", (json_int_t)effort, "recall",
                                           recall, "queries_per_second", queries / seconds));
  }
  kr_report(context, "search_curve", curve);
  return context->status == KR_OK;
}

static bool measure(kr_context *context, const kr_options *options, benchmark *self) {
  int method = kr_search_method_of(context, options);
  if (method < 0 || !kr_store_open(context, self->path, &self->store) ||
      !choose_metric(context, options, self) ||
      !read_points(context, self, "train", options->limit, &self->points) ||
      !read_points(context, self, "test", 0, &self->queries))
    return false;
  int64_t count = kr_neighbor_count(context, options, self->points.total);
  self->truth = kr_ranking_take(context, &self->pool, self->queries.local.count, count);
  self->found = kr_ranking_take(context, &self->pool, self->queries.local.count, count);
  self->op = kr_features_operator(context, kr_distance_kernel(self->metric),
                                  (kr_feature_maps){.count = 1}, &self->points);
  self->search = (kr_search){self->op, kr_value_rows(&self->points), nullptr};
  double seconds =
      self->op ? kr_search_own(context, self->search, &self->queries, self->truth) : NAN;
  if (isnan(seconds))
    return false;
  kr_report_all(context,
                json_pack("{sI sI sI sI ss sf}", "samples", (json_int_t)self->points.total,
                          "features", (json_int_t)self->width, "queries",
                          (json_int_t)self->queries.total, "neighbors", (json_int_t)count, "metric",
                          self->is_angular ? "angular" : kr_metric_name(self->metric),
                          "exact_queries_per_second", (double)self->queries.total / seconds));
  return method == KR_EXACT_METHOD || trace_curve(context, self, seconds, (uint64_t)options->seed);
}

kr_status kr_benchmark_neighbors(kr_context *context, const char *path, const kr_options *options) {
  benchmark self = {.path = path};
  if (kr_begin(context, &options))
    measure(context, options, &self);
  kr_graph_destroy(self.search.graph);
  kr_free(self.op);
  kr_sharded_release(&self.points);
  kr_sharded_release(&self.queries);
  kr_pool_release(&self.pool);
  kr_store_close(self.store);
  return context->status;
}
