#include "solve/nystrom.h"

/* Of the diagonal: a candidate with less left than this adds nothing that rounding would keep. */
#define RESOLUTION 1e-13

bool kr_choose_centers(kr_context *context, const kr_operator *op, const kr_spread *candidates,
                       kr_pivoting pivoting, uint64_t seed, int64_t *count, int64_t *centers) {
  double *ridge = kr_allocate(context, candidates->total, sizeof *ridge);
  kr_system system = {.op = op, .rows = kr_value_rows(candidates), .ridge = ridge, .seed = seed};
  kr_head head = {0};
  bool ok = kr_agree(context) && kr_diagonal(context, op, system.rows, ridge);
  for (int64_t i = 0; ok && i < candidates->total; i++)
    ridge[i] *= RESOLUTION;
  ok = ok && kr_head_start(context, &system, pivoting, &head) &&
       kr_head_grow(context, &head, *count);
  *count = 0;
  for (const kr_head_chunk *chunk = head.chunks; ok && chunk < head.chunks + head.chunk_count;
       chunk++)
    for (int64_t a = 0; a < chunk->width; a++) {
      double pivot = chunk->corner[a * (chunk->width + 1)];
      if (pivot * pivot > 3 * ridge[chunk->pivots[a]])
        centers[(*count)++] = chunk->pivots[a];
    }
  kr_head_release(&head);
  kr_free(ridge);
  return ok;
}
