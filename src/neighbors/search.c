#include "neighbors/search.h"

#include "base/choice.h"
#include "base/comm.h"
#include "base/random.h"
#include "neighbors/nearest.h"

#include <math.h>

/* Queries to tune on, and as many to measure on. */
enum { TUNING_QUERIES = 500, EFFORT_THAT_ALWAYS_PAYS = 2000 };

/* A graph may not reach every point, as among many equal ones. */
static bool fill_gaps(kr_context *context, kr_search search, kr_rows queries, kr_ranking ranking) {
  kr_pool pool = {};
  int64_t *short_ones = KR_TAKE(context, &pool, int64_t, 2 * queries.count), count = 0,
          size = ranking.count;
  for (int64_t i = 0; short_ones && i < queries.count; i++)
    if (isinf(ranking.distances[(i + 1) * size - 1])) {
      short_ones[queries.count + count] = i;
      short_ones[count++] = kr_row_at(queries, i);
    }
  kr_ranking exact = kr_ranking_take(context, &pool, count, size);
  bool ok = kr_agree(context) && short_ones &&
            (!kr_largest(context, count) ||
             kr_nearest_samples(context, search.op, kr_rows_select(queries, short_ones, count),
                                search.candidates, size, exact.places, exact.distances));
  for (int64_t i = 0; ok && i < count * size; i++) {
    int64_t at = short_ones[queries.count + i / size] * size + i % size;
    ranking.places[at] = exact.places[i];
    ranking.distances[at] = exact.distances[i];
  }
  kr_pool_release(&pool);
  return ok;
}

bool kr_search_run(kr_context *context, kr_search search, kr_rows queries, kr_ranking ranking) {
  if (search.graph)
    return kr_graph_search(context, search.graph, queries, ranking) &&
           fill_gaps(context, search, queries, ranking);
  return kr_nearest_samples(context, search.op, queries, search.candidates, ranking.count,
                            ranking.places, ranking.distances);
}

static bool has_place(kr_ranking ranking, int64_t query, int64_t place) {
  bool found = false;
  for (int64_t i = 0; i < ranking.count; i++)
    found |= ranking.places[query * ranking.count + i] == place;
  return found;
}

double kr_count_recalled(kr_ranking truth, kr_ranking found, int64_t first, int64_t end) {
  double recalled = 0;
  for (int64_t at = first * found.count; at < end * found.count; at++) {
    int64_t query = at / found.count;
    double farthest = truth.distances[(query + 1) * truth.count - 1];
    recalled +=
        found.distances[at] <= (1 + 1e-6) * farthest || has_place(truth, query, found.places[at]);
  }
  return recalled;
}

typedef struct {
  kr_search search;
  kr_rows queries; /* this rank's: those to tune on, then the others */
  int64_t tuned_on;
  kr_ranking truth, found;
} tuning;

/* The mean less `margin` standard errors, of the queries from `first` up to `end`. */
static double recall_at(kr_context *context, const tuning *self, int64_t effort, int64_t first,
                        int64_t end, double margin) {
  double sums[3] = {(double)(end - first)};
  self->search.graph->effort = effort;
  bool ok = kr_graph_search(context, self->search.graph,
                            kr_rows_select(self->queries, self->queries.list, end), self->found);
  for (int64_t i = first; ok && i < end; i++) {
    double share =
        kr_count_recalled(self->truth, self->found, i, i + 1) / (double)self->truth.count;
    sums[1] += share;
    sums[2] += share * share;
  }
  kr_sum(context, sums, KR_COUNT(sums));
  double mean = sums[1] / sums[0],
         recall = mean - margin * sqrt(fmax(sums[2] / sums[0] - mean * mean, 0) / sums[0]);
  kr_broadcast(context, &recall, sizeof recall, 0);
  return ok ? recall : NAN;
}

static double tune(kr_context *context, const tuning *self, bool has_others, double recall) {
  int64_t low = self->truth.count - 1, high = self->truth.count;
  int64_t most = kr_max(EFFORT_THAT_ALWAYS_PAYS + 4 * high, self->search.candidates.count / 200);
  for (; !(recall_at(context, self, high, 0, self->tuned_on, 1) >= recall); low = high, high *= 2)
    if (context->status || high > most)
      return NAN;
  while (high - low > 1 + high / 32) {
    int64_t middle = (low + high) / 2;
    *(recall_at(context, self, middle, 0, self->tuned_on, 1) >= recall ? &high : &low) = middle;
  }
  return recall_at(context, self, high, has_others ? self->tuned_on : 0, self->queries.count, 0);
}

double kr_tune_search(kr_context *context, kr_search search, const kr_sharded *queries,
                      int64_t count, double recall) {
  int64_t chosen[2 * TUNING_QUERIES], list[2 * TUNING_QUERIES], own = 0;
  int64_t total = kr_min(KR_COUNT(chosen), queries->total), halves = queries->total > total ? 2 : 1;
  kr_stratified_sample(0, queries->total, total, chosen);
  tuning self = {.search = search};
  for (int64_t half = 0; half < halves; half++) {
    for (int64_t i = half + halves * context->rank; i < total; i += halves * context->ranks)
      list[own++] = chosen[i];
    self.tuned_on = half ? self.tuned_on : own;
  }
  kr_pool pool = {};
  self.queries = kr_rows_select(kr_value_rows(queries), list, own);
  self.truth = kr_ranking_take(context, &pool, own, count);
  self.found = kr_ranking_take(context, &pool, own, count);
  search.graph = nullptr;
  double measured = kr_agree(context) && kr_search_run(context, search, self.queries, self.truth)
                        ? tune(context, &self, halves == 2, recall)
                        : NAN;
  kr_pool_release(&pool);
  return measured;
}

kr_search_cost kr_estimate_search(double samples, double width, bool is_euclidean, double count,
                                  int shards) {
  /* A point that a graph visits is a jump in memory. */
  double padded = (double)kr_round_up((int64_t)width, KR_FLOAT_PADDING), visit = 1500 + 12 * padded;
  double depth = log2(samples / shards + 2),
         kept = count * log(samples / count + 1) * (2000 + 10 * width);
  return (kr_search_cost){.exact = kept + samples * (is_euclidean ? width + 4 : 2.8 * width + 60),
                          .graph = shards * (60 + count) * 0.6 * depth * visit,
                          .building = samples * 90 * depth * visit,
                          .bytes = samples * (4 * padded + 8 * KR_LINKS + 150)};
}

int kr_search_method_of(kr_context *context, const kr_options *options) {
  static const char *const methods[] = {"auto", "exact", "graph"};
  int method =
      options->method ? KR_CHOOSE(context, "method", options->method, methods) : KR_ANY_METHOD;
  if (!(options->recall >= 0 && options->recall <= 1) ||
      (options->recall == 1 && method == KR_GRAPH_METHOD))
    kr_fail(context, KR_ERROR_ARGUMENT, "--recall is a share above 0, and below 1 for a graph");
  return context->status ? -1 : options->recall == 1 ? KR_EXACT_METHOD : method;
}
