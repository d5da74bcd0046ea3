/* The nearest few of the candidates that each query is offered. Of equals, the first in place wins.
 */
#pragma once

#include "base/memory.h"

/* Arrays are queries x count: heaps with the farthest first, until they are sorted. */
typedef struct {
  int64_t count;
  int64_t *places;
  double *distances;
} kr_ranking;

/* Its arrays are NULL after a local failure. */
kr_ranking kr_ranking_take(kr_context *context, kr_pool *pool, int64_t queries, int64_t count);

/* Infinitely far places from 0. */
void kr_ranking_start(kr_ranking self, int64_t queries);

/* How near a candidate must at least be. */
static inline double kr_ranking_bar(kr_ranking self, int64_t query) {
  return self.distances[query * self.count];
}

void kr_ranking_offer(kr_ranking self, int64_t query, int64_t place, double distance);

/* Nearest first. */
void kr_ranking_sort(kr_ranking self, int64_t queries);
