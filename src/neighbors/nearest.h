/* Exact search for the rows nearest to a group, as the kernel sees their samples. */
#ifndef KR_NEIGHBORS_NEAREST_H
#define KR_NEIGHBORS_NEAREST_H

#include "kernel/operator.h"

/* Collective; each rank has a search of its own. The `count` candidates whose samples are most like
 * one of the group's. All three lists ascend. */
bool kr_nearest_rows(kr_context *context, const kr_operator *op, kr_rows candidates, kr_rows group,
                     int64_t count, int64_t *nearest);

/* Collective. For every sample, on every rank: the least squared distance, in the kernel's own
 * space, to an earlier sample. Infinite for the first. */
bool kr_gaps_to_earlier(kr_context *context, const kr_operator *op, const kr_spread *records,
                        double *gaps);

#endif
