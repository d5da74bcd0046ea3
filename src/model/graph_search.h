/* Searching a model's records by a graph, where that reaches the recall that is asked for. */
#pragma once

#include "interface/model.h"

/* Collective, as are both. False if the search has given up its graph, which it does not destroy.
 */
bool kr_tune_or_drop_graph(kr_context *context, const kr_sharded *queries, int64_t count,
                           double recall, kr_search *search, double *measured);

/* Builds a graph of the model's records, and tunes it on these queries. Leaves none, and a recall
 * of 1, where exact search is better. */
bool kr_link_records(kr_context *context, const kr_model *model, const kr_sharded *queries,
                     int64_t count, double recall, uint64_t seed, kr_search *search,
                     double *measured);
