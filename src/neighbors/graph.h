/* Approximate search. Each shard of the records has a graph of its own, on one rank; a query asks
 * them all. */
#pragma once

#include "io/store.h"
#include "kernel/operator.h"
#include "neighbors/hnsw.h"
#include "neighbors/ranking.h"

typedef struct {
  kr_metric metric;
  int64_t width; /* of a padded point */
  double scale;  /* brings features within the range of floats */
  int64_t shard_count, *starts;
  kr_hnsw **shards; /* each rank has a run of them; the others, and empty ones, are NULL */
  int64_t effort;
  kr_pool pool;
} kr_graph;

/* Collective, as are all with a context. A shard for each rank's records. NULL on failure. */
kr_graph *kr_graph_build(kr_context *context, const kr_sharded *records, kr_metric metric,
                         uint64_t seed);
void kr_graph_destroy(kr_graph *self);

/* Each rank has queries of its own, and gets a sorted ranking. A query for which the graphs find
 * too few keeps infinite distances. */
bool kr_graph_search(kr_context *context, const kr_graph *self, kr_rows queries,
                     kr_ranking ranking);

/* In the group "graph". */
bool kr_graph_write(kr_context *context, kr_store *store, const kr_graph *self);
/* NULL on failure; and with no failure, if it is not a graph of these records. */
kr_graph *kr_graph_read(kr_context *context, kr_store *store, const kr_sharded *records,
                        kr_metric metric);

/* For graph_file.c. A graph without shards. NULL on failure. */
kr_graph *kr_graph_start(kr_context *context, const kr_sharded *records, kr_metric metric,
                         int64_t shard_count);
/* Local. */
bool kr_graph_add_shard(kr_context *context, kr_graph *self, int64_t shard, uint64_t seed);
/* Returns the metric of the features that are past the graph's width. */
double kr_graph_point(const kr_graph *self, const kr_ragged *records, int64_t index, float *point);
bool kr_fail_graph_memory(kr_context *context);
