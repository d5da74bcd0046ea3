/* `neighbors`: the nearest samples to each query. */
#include "commands/neighbors.h"

#include "base/call.h"
#include "base/choice.h"
#include "base/comm.h"
#include "model/graph_search.h"
#include "model/predict.h"
#include "tune/choose.h"

#include <math.h>

static const char *const metrics[] = {[KR_SQUARED_EUCLIDEAN] = "euclidean", [KR_MANHATTAN] = "l1"};
enum { DEFAULT_COUNT = 10, QUERIES_AT_ONCE = 1 << 15 };

int kr_metric_of(kr_context *context, const kr_options *options) {
  return options->metric ? KR_CHOOSE(context, "metric", options->metric, metrics)
                         : KR_SQUARED_EUCLIDEAN;
}

const char *kr_metric_name(kr_metric metric) {
  return metrics[metric];
}

int64_t kr_neighbor_count(kr_context *context, const kr_options *options, int64_t samples) {
  int64_t count = options->neighbors ? options->neighbors : kr_min(DEFAULT_COUNT, samples);
  return count > 0 && count <= kr_min(samples, KR_MOST_NEAREST)
             ? count
             : kr_fail(context, KR_ERROR_ARGUMENT, "cannot find %ld neighbours among %ld samples",
                       (long)count, (long)samples);
}

double kr_search_own(kr_context *context, kr_search search, const kr_sharded *queries,
                     kr_ranking ranking) {
  int64_t own = queries->local.count, most = kr_largest(context, own);
  int64_t *list = kr_allocate(context, own, sizeof *list);
  for (int64_t i = 0; list && i < own; i++)
    list[i] = queries->first + i;
  bool ok = kr_agree(context);
  double start = kr_now();
  for (int64_t done = 0; ok && done < most; done += QUERIES_AT_ONCE) {
    kr_progress(context, "searching", (double)done / (double)most);
    int64_t first = kr_min(done, own), at = first * ranking.count;
    ok = kr_search_run(
        context, search,
        kr_rows_select(kr_value_rows(queries), list + first, kr_min(QUERIES_AT_ONCE, own - first)),
        (kr_ranking){ranking.count, ranking.places + at, ranking.distances + at});
  }
  kr_progress(context, "searching", 1);
  double seconds = kr_now() - start;
  kr_maximize(context, &seconds, 1);
  kr_free(list);
  return ok ? seconds : NAN;
}

typedef struct {
  const kr_model *model;
  const kr_options *options;
  int64_t count;
  kr_sharded queries;
  kr_operator *op;
  kr_search search;
  double recall;
  kr_pool pool;
} inquiry;

static bool graph_pays(const kr_context *context, const inquiry *self) {
  const kr_model *model = self->model;
  kr_search_cost cost =
      kr_estimate_search((double)model->records.total, self->op->cost.row_size - 1,
                         self->op->is_euclidean, (double)self->count, context->ranks);
  double queries = (double)self->queries.total;
  /* Tuning takes an exact search for some of the queries. */
  return model->encoder.maps.count == 1 && (model->graph ? 0 : cost.building) +
                                                   queries * cost.graph +
                                                   1000 * (cost.exact + 6 * cost.graph) <
                                               queries * cost.exact;
}

static bool choose_search(kr_context *context, int method, inquiry *self) {
  const kr_model *model = self->model;
  double recall = self->options->recall != 0 ? self->options->recall : KR_DEFAULT_RECALL;
  self->search.op = self->op;
  self->recall = 1;
  if (self->search.candidates.list ||
      (method == KR_ANY_METHOD ? !graph_pays(context, self) : method == KR_EXACT_METHOD))
    return true;
  if (!model->graph)
    return kr_link_records(context, model, &self->queries, self->count, recall,
                           (uint64_t)self->options->seed, &self->search, &self->recall);
  /* The model keeps the effort that its predictions use. */
  kr_graph *view = KR_TAKE(context, &self->pool, kr_graph, 1);
  if (!kr_agree(context))
    return false;
  *view = *model->graph;
  self->search.graph = view;
  kr_tune_or_drop_graph(context, &self->queries, self->count, recall, &self->search, &self->recall);
  return context->status == KR_OK;
}

static bool answer(kr_context *context, inquiry *self, kr_predictions *out) {
  const kr_model *model = self->model;
  int64_t count = self->count, own = self->queries.local.count, first = self->queries.first * count;
  kr_ranking ranking = kr_ranking_take(context, &self->pool, own, count);
  double *indices = kr_add_extra(context, out, "neighbor", count),
         *distances = kr_add_extra(context, out, "distance", count);
  double seconds = kr_search_own(context, self->search, &self->queries, ranking);
  if (isnan(seconds))
    return false;
  for (int64_t i = 0; i < own * count; i++) {
    indices[first + i] = (double)model->ids[kr_row_at(self->search.candidates, ranking.places[i])];
    distances[first + i] = ranking.distances[i];
  }
  kr_sum(context, indices, self->queries.total * count);
  kr_sum(context, distances, self->queries.total * count);
  kr_report_all(context,
                json_pack("{sI sI sI ss ss ss so* sf sf}", "samples",
                          (json_int_t)self->search.candidates.count, "queries",
                          (json_int_t)self->queries.total, "neighbors", (json_int_t)count,
                          "representation", model->encoder.representation.name, "metric",
                          kr_metric_name(model->encoder.metric), "method",
                          self->search.graph ? "graph" : "exact", "effort",
                          self->search.graph ? json_integer(self->search.graph->effort) : nullptr,
                          "recall", self->recall, "search_seconds", seconds));
  return true;
}

/* The options of a search are not those of the solver local. */
static bool parse_description(kr_context *context, kr_options options, int metric, kr_spec *spec) {
  options.kernel = metric == KR_MANHATTAN ? "laplacian" : "gaussian";
  options.neighbors = 0;
  options.recall = 0;
  return kr_parse_spec(context, &options, spec);
}

static bool find_model(kr_context *context, const kr_model *model, const kr_data *data,
                       const kr_options *options, kr_predictions *out) {
  int metric = kr_metric_of(context, options);
  if (metric < 0 || !model == !data)
    return kr_fail(context, KR_ERROR_ARGUMENT, "give a model or data to search, and not both");
  if (model)
    return kr_leaves_features_to_model(context, options,
                                       (options->metric && metric != (int)model->encoder.metric) ||
                                           options->limit);
  kr_spec spec;
  bool ok = parse_description(context, *options, metric, &spec) &&
            kr_describe_pool(context, data, &spec, &out->own_model);
  out->model = out->own_model;
  return ok;
}

kr_status kr_neighbors(kr_context *context, const kr_model *model, const kr_data *data,
                       const kr_data *queries, const kr_options *options,
                       kr_predictions **results) {
  *results = nullptr;
  if (!kr_begin(context, &options))
    return context->status;
  int method = kr_search_method_of(context, options);
  kr_predictions *out = *results = kr_allocate(context, 1, sizeof *out);
  if (out)
    *out = (kr_predictions){.model = model, .data = queries};
  inquiry self = {.options = options};
  bool ok = kr_agree(context) && out && find_model(context, model, data, options, out) &&
            (self.model = out->model) &&
            (self.search.candidates = kr_distinct_samples(context, &self.pool, self.model)).count &&
            (self.count = kr_neighbor_count(context, options, self.search.candidates.count)) &&
            (self.op = kr_model_distances(context, self.model)) &&
            kr_check_length_unit(context, self.model, queries) &&
            kr_encode(context, self.model, queries, &self.queries) &&
            choose_search(context, method, &self) && answer(context, &self, out);
  if (self.model && !self.model->graph)
    kr_graph_destroy(self.search.graph);
  kr_free(self.op);
  kr_sharded_release(&self.queries);
  kr_pool_release(&self.pool);
  if (!ok)
    kr_predictions_destroy(results);
  return context->status;
}
