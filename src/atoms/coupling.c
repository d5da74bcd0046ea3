#include "atoms/coupling.h"

#include "base/memory.h"
#include "kernel/packed.h"

#include <math.h>

void kr_set_queries(kr_coupling *self, kr_kernel kernel, int64_t width, const double *points,
                    int64_t count) {
  int64_t span = kr_round_up(count, 8);
  self->kernel = kernel;
  self->width = width;
  self->count = count;
  self->span = span;
  self->queries = points;
  self->floor = -1;
  for (int64_t i = 0; i < span; i++) {
    const double *point = points + kr_min(i, count - 1) * width;
    self->norms[i] = kr_norm(KR_SQUARED_EUCLIDEAN, point, width);
    self->nearest[i] = INFINITY;
    for (int64_t k = 0; k < width; k++)
      self->work[k * span + i] = point[k];
  }
}
