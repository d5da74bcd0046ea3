/* Exact searches for near samples, as the kernel sees them. */
#pragma once

#include "kernel/operator.h"

/* Collective; each rank has a search of its own. The `count` candidates whose samples are most like
 * one of the group's. All three lists ascend. */
bool kr_nearest_rows(kr_context *context, const kr_operator *op, kr_rows candidates, kr_rows group,
                     int64_t count, int64_t *nearest);

/* Collective. For every sample, on every rank: the least squared distance, in the kernel's own
 * space, to an earlier sample. Infinite for the first. */
bool kr_gaps_to_earlier(kr_context *context, const kr_operator *op, const kr_sharded *records,
                        double *gaps);

/* Collective; each rank has queries of its own. For each, the `count` nearest of all `candidates`,
 * nearest first: their places among those, and how far they are. That is the operator's value if it
 * is a distance; else it only orders them. Both sides are value rows. */
bool kr_nearest_samples(kr_context *context, const kr_operator *op, kr_rows queries,
                        kr_rows candidates, int64_t count, int64_t *places, double *distances);

/* Collective. For each of `queries`, on every rank: the distance that the operator gives to the
 * nearest of the candidates. */
bool kr_least_distances(kr_context *context, const kr_operator *op, const kr_sharded *queries,
                        kr_rows candidates, double *distances);
