#include "solve/nystrom.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Of the diagonal: a candidate with less left than this adds nothing that rounding would keep. */
constexpr double RESOLUTION = 1e-13;
/* Of the emphasis, for all candidates alike. */
constexpr double EVEN_SHARE = 0.03;

/* A low-rank factor draws by what remains of the diagonal; with this emphasis, by the squared
 * errors. */
static void emphasize(const kr_low_rank *low_rank, const kr_guide *guide, double *errors,
                      double *emphasis) {
  int64_t rows = low_rank->system->rows.count;
  for (int64_t i = 0; i < rows; i++)
    emphasis[i] = EVEN_SHARE * (double)guide->count / (double)rows;
  for (int64_t label = 0; label < guide->count; label++, errors += rows) {
    double total = DBL_MIN;
    for (int64_t i = 0; i < rows; i++)
      total += errors[i] = low_rank->remaining[i] > 0
                               ? errors[i] * errors[i] * guide->weights[i] / low_rank->remaining[i]
                               : 0;
    for (int64_t i = 0; isfinite(total) && i < rows; i++)
      emphasis[i] += errors[i] / total;
  }
}

/* Draws more often where the centres so far miss the labels. */
static bool grow_guided(kr_context *context, kr_low_rank *low_rank, const kr_guide *guide,
                        int64_t size) {
  enum { FEWEST_STEPS = 16 };
  int64_t rows = low_rank->system->rows.count,
          step = kr_min(KR_CHUNK_WIDTH, kr_divide_up(size, FEWEST_STEPS));
  double *emphasis = KR_TAKE(context, &low_rank->pool, double, rows);
  double *errors =
      KR_TAKE(context, &low_rank->pool, double, (rows + KR_CHUNK_WIDTH) * guide->count);
  bool ok = kr_agree(context) && emphasis && errors;
  low_rank->emphasis = emphasis;
  for (int64_t before = -1; ok && before < low_rank->size && low_rank->size < size;) {
    before = low_rank->size;
    kr_progress(context, "choosing centres", pow((double)before / (double)size, 2));
    memcpy(errors, guide->labels, (size_t)(rows * guide->count) * sizeof *errors);
    kr_low_rank_forward(context, low_rank, errors, guide->count, errors + rows * guide->count);
    emphasize(low_rank, guide, errors, emphasis);
    context->quiet++;
    ok = kr_low_rank_grow(context, low_rank, kr_min(size, before + step));
    context->quiet--;
  }
  kr_progress(context, "choosing centres", 1);
  return ok;
}

bool kr_choose_centers(kr_context *context, const kr_operator *op, const kr_sharded *candidates,
                       const kr_guide *guide, kr_pivoting pivoting, uint64_t seed, int64_t *count,
                       int64_t *centers) {
  double *ridge = kr_allocate(context, candidates->total, sizeof *ridge);
  kr_system system = {.op = op, .rows = kr_value_rows(candidates), .ridge = ridge, .seed = seed};
  kr_low_rank low_rank = {};
  bool ok = kr_agree(context) && kr_diagonal(context, op, system.rows, ridge);
  for (int64_t i = 0; ok && i < candidates->total; i++)
    ridge[i] *= RESOLUTION;
  ok = ok && kr_low_rank_start(context, &system, pivoting, &low_rank) &&
       (guide->count ? grow_guided(context, &low_rank, guide, *count)
                     : kr_low_rank_grow(context, &low_rank, *count));
  *count = 0;
  for (const kr_low_rank_chunk *chunk = low_rank.chunks;
       ok && chunk < low_rank.chunks + low_rank.chunk_count; chunk++)
    for (int64_t a = 0; a < chunk->width; a++) {
      double pivot = chunk->corner[a * (chunk->width + 1)];
      if (pivot * pivot > 3 * ridge[chunk->pivots[a]])
        centers[(*count)++] = chunk->pivots[a];
    }
  kr_low_rank_release(&low_rank);
  kr_free(ridge);
  return ok;
}
