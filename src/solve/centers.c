#include "solve/nystrom.h"

#include "linalg/dense.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Of the diagonal: a candidate with less left than this adds nothing that rounding would keep. */
constexpr double RESOLUTION = 1e-13;
/* Of the emphasis, for all candidates alike. */
constexpr double EVEN_SHARE = 0.03;

/* A head draws by what remains of the diagonal; with this emphasis, by the squared errors. */
static void emphasize(const kr_head *head, const kr_guide *guide, double *errors,
                      double *emphasis) {
  int64_t rows = head->system->rows.count;
  for (int64_t i = 0; i < rows; i++)
    emphasis[i] = EVEN_SHARE * (double)guide->count / (double)rows;
  for (int64_t label = 0; label < guide->count; label++, errors += rows) {
    double total = DBL_MIN;
    for (int64_t i = 0; i < rows; i++)
      total += errors[i] = head->remaining[i] > 0
                               ? errors[i] * errors[i] * guide->weights[i] / head->remaining[i]
                               : 0;
    for (int64_t i = 0; isfinite(total) && i < rows; i++)
      emphasis[i] += errors[i] / total;
  }
}

/* Draws more often where the centres so far miss the labels. */
static bool grow_guided(kr_context *context, kr_head *head, const kr_guide *guide, int64_t size) {
  enum { FEWEST_STEPS = 16 };
  int64_t rows = head->system->rows.count,
          step = kr_min(KR_CHUNK_WIDTH, kr_divide_up(size, FEWEST_STEPS));
  double *emphasis = KR_TAKE(context, &head->pool, double, rows);
  double *errors = KR_TAKE(context, &head->pool, double, (rows + KR_CHUNK_WIDTH) * guide->count);
  bool ok = kr_agree(context) && emphasis && errors;
  head->emphasis = emphasis;
  for (int64_t before = -1; ok && before < head->size && head->size < size;) {
    before = head->size;
    kr_progress(context, "choosing centres", pow((double)before / (double)size, 2));
    memcpy(errors, guide->labels, (size_t)(rows * guide->count) * sizeof *errors);
    kr_head_forward(context, head, errors, guide->count, errors + rows * guide->count);
    emphasize(head, guide, errors, emphasis);
    context->quiet++;
    ok = kr_head_grow(context, head, kr_min(size, before + step));
    context->quiet--;
  }
  kr_progress(context, "choosing centres", 1);
  return ok;
}

bool kr_choose_centers(kr_context *context, const kr_operator *op, const kr_spread *candidates,
                       const kr_guide *guide, kr_pivoting pivoting, uint64_t seed, int64_t *count,
                       int64_t *centers) {
  double *ridge = kr_allocate(context, candidates->total, sizeof *ridge);
  kr_system system = {.op = op, .rows = kr_value_rows(candidates), .ridge = ridge, .seed = seed};
  kr_head head = {};
  bool ok = kr_agree(context) && kr_diagonal(context, op, system.rows, ridge);
  for (int64_t i = 0; ok && i < candidates->total; i++)
    ridge[i] *= RESOLUTION;
  ok = ok && kr_head_start(context, &system, pivoting, &head) &&
       (guide->count ? grow_guided(context, &head, guide, *count)
                     : kr_head_grow(context, &head, *count));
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
