/* What `neighbors` and its benchmark share. */
#pragma once

#include "neighbors/search.h"

/* The kr_metric that the options name, or -1 after a failure. */
int kr_metric_of(kr_context *context, const kr_options *options);
const char *kr_metric_name(kr_metric metric);

/* How many to find among so many samples; zero after a failure. */
int64_t kr_neighbor_count(kr_context *context, const kr_options *options, int64_t samples);

/* Collective. Searches for this rank's records, and returns the seconds that the slowest took. NaN
 * after a failure. */
double kr_search_own(kr_context *context, kr_search search, const kr_sharded *queries,
                     kr_ranking ranking);
