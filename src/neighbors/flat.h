/* Exact Euclidean search. Products in single precision rule out nearly all candidates, with a
 * margin for their rounding; the rest are measured in double precision. */
#pragma once

#include "kernel/operator.h"
#include "neighbors/ranking.h"

/* Collective; each rank has queries and candidates of its own, both value rows. Offers squared
 * distances to a started ranking. */
bool kr_search_flat(kr_context *context, kr_rows queries, kr_rows candidates, kr_ranking ranking);

/* Of this rank's. */
int64_t kr_longest_record(const kr_ragged *records);
