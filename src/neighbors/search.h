/* The search for near records that users ask for: exact, or by a graph that is tuned to a recall.
 */
#pragma once

#include "neighbors/graph.h"

constexpr double KR_DEFAULT_RECALL = 0.99;
enum { KR_MOST_NEAREST = 4096 };

/* A view. */
typedef struct {
  const kr_operator *op; /* tells what is near */
  kr_rows candidates;
  kr_graph *graph; /* NULL, or of all the candidates' records */
} kr_search;

/* Collective, as are all with a context. Each rank has queries of its own; see kr_nearest_samples.
 */
bool kr_search_run(kr_context *context, kr_search search, kr_rows queries, kr_ranking ranking);

/* How many of the true neighbours were found, where one that is as near counts too. */
double kr_count_recalled(kr_ranking truth, kr_ranking found, int64_t first, int64_t end);

/* Sets the least effort at which some of these queries reach the recall, and returns that of some
 * others. NaN if no effort that pays reaches it, and after a failure. */
double kr_tune_search(kr_context *context, kr_search search, const kr_sharded *queries,
                      int64_t count, double recall);

/* What searching costs in all, in the units of kr_operator_cost, for one shard on each rank. */
typedef struct {
  double exact, graph;    /* for each query */
  double building, bytes; /* of the graph */
} kr_search_cost;

kr_search_cost kr_estimate_search(double samples, double width, bool is_euclidean, double count,
                                  int shards);

typedef enum { KR_ANY_METHOD, KR_EXACT_METHOD, KR_GRAPH_METHOD } kr_search_method;

/* From the options method and recall. -1 after a failure. */
int kr_search_method_of(kr_context *context, const kr_options *options);
