#include "neighbors/ranking.h"

#include <math.h>

typedef struct {
  double distance;
  int64_t place;
} entry;

static entry entry_at(kr_ranking self, int64_t at) {
  return (entry){self.distances[at], self.places[at]};
}

static void put(kr_ranking self, int64_t at, entry item) {
  self.distances[at] = item.distance;
  self.places[at] = item.place;
}

static bool is_nearer(entry a, entry b) {
  return (a.distance < b.distance) | ((a.distance == b.distance) & (a.place < b.place));
}

/* Puts an item in the place of the farthest, in the heap of `size` from `first`. */
static void replace_top(kr_ranking self, int64_t first, int64_t size, entry item) {
  int64_t at = 0;
  for (int64_t child = 1; child < size; at = child, child = 2 * at + 1) {
    child += child + 1 < size &&
             is_nearer(entry_at(self, first + child), entry_at(self, first + child + 1));
    if (!is_nearer(item, entry_at(self, first + child)))
      break;
    put(self, first + at, entry_at(self, first + child));
  }
  put(self, first + at, item);
}

void kr_ranking_start(kr_ranking self, int64_t queries) {
  for (int64_t i = 0; i < queries * self.count; i++)
    put(self, i, (entry){INFINITY, self.count - 1 - i % self.count});
}

void kr_ranking_offer(kr_ranking self, int64_t query, int64_t place, double distance) {
  if (isfinite(distance) && is_nearer((entry){distance, place}, entry_at(self, query * self.count)))
    replace_top(self, query * self.count, self.count, (entry){distance, place});
}

void kr_ranking_sort(kr_ranking self, int64_t queries) {
#pragma omp parallel for if (queries * self.count > 4096)
  for (int64_t first = 0; first < queries * self.count; first += self.count)
    for (int64_t size = self.count - 1; size > 0; size--) {
      entry last = entry_at(self, first + size);
      put(self, first + size, entry_at(self, first));
      replace_top(self, first, size, last);
    }
}

kr_ranking kr_ranking_take(kr_context *context, kr_pool *pool, int64_t queries, int64_t count) {
  return (kr_ranking){count, KR_TAKE(context, pool, int64_t, queries *count),
                      KR_TAKE(context, pool, double, queries *count)};
}
