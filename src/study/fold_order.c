#include "study/fold_order.h"

#include "base/random.h"

#include <math.h>

/* Every rank holds the block of the inverse for one fold. */
enum { MOST_FOLD_ROWS = 4096, MOST_REFITS = 20 };

typedef struct {
  int64_t rows, first; /* the first of the model's samples in it */
  bool leaves, refitted;
} fold_state;

static int64_t rows_of(const kr_model *model, int64_t sample) {
  return kr_first_row(model->rows, sample + 1) - kr_first_row(model->rows, sample);
}

static fold_state *survey(kr_context *context, const kr_model *model, const kr_folds *folds) {
  fold_state *states = kr_allocate(context, folds->count, sizeof *states);
  for (int64_t i = model->records.total - 1; states && i >= 0; i--) {
    int64_t fold = folds->fold_of[model->ids[i]];
    if (fold != KR_NEVER_LEAVES)
      states[fold] = (fold_state){states[fold].rows + rows_of(model, i), i, true, false};
  }
  return states;
}

/* About 2% of the samples, but from 500 to 4,000, and at most a fifth. */
static void merge_some(const kr_model *model, int64_t count, fold_state *states) {
  double samples = (double)model->records.total;
  double share = fmin(fmin(fmax(0.02, 500 / samples), 4000 / samples), 0.2);
  int64_t lowest = 0;
  for (int64_t f = 0; f < count; f++) {
    states[f] = (fold_state){0, 0, kr_uniform(0, (uint64_t)f) < share, true};
    lowest = kr_uniform(0, (uint64_t)f) < kr_uniform(0, (uint64_t)lowest) ? f : lowest;
  }
  states[lowest].leaves = true;
}

/* Returns whether the result will be exact. */
static bool choose_ways(const kr_model *model, const kr_job *job, int64_t count,
                        fold_state *states) {
  double refit_seconds = 0, leaving = 0;
  int64_t largest = 0;
  for (int64_t f = 0; f < count; f++) {
    states[f].refitted = states[f].rows > MOST_FOLD_ROWS;
    largest = states[f].refitted ? largest : kr_max(largest, states[f].rows);
    leaving += states[f].refitted ? 0 : (double)states[f].rows;
    if (!states[f].refitted && count <= MOST_REFITS) {
      kr_job rest = kr_job_scaled(job, 1 - (double)states[f].rows / (double)job->rows);
      rest.rates = rest.nominal;
      refit_seconds += kr_choose_strategy(&rest, 0).seconds;
    }
  }
  kr_job inverting = *job;
  inverting.rates = job->nominal;
  inverting.resident += 8 * (double)(largest * largest);
  kr_strategy direct = kr_best_for(&inverting, KR_CHOLESKY, 0);
  if (count > MOST_REFITS && !direct.fits) {
    merge_some(model, count, states);
    return false;
  }
  double blocks = 1.5 * leaving * (double)largest / ((double)job->rows * (double)job->rows);
  if (!direct.fits || (count <= MOST_REFITS && refit_seconds < (2 + blocks) * direct.seconds))
    for (int64_t f = 0; f < count; f++)
      states[f].refitted = true;
  return true;
}

/* Folds keep the model's order where they can, since the tiles are fastest in it. */
static bool arrange(kr_context *context, kr_pool *pool, const kr_model *model,
                    const kr_folds *folds, const fold_state *states, kr_fold_order *self) {
  int64_t samples = model->records.total, rows = 0;
  double *keys = kr_allocate(context, samples, sizeof *keys), never = -2 * (double)samples;
  self->samples = KR_TAKE(context, pool, int64_t, samples);
  self->rows = KR_TAKE(context, pool, int64_t, model->rows.count);
  self->sample_starts = KR_TAKE(context, pool, int64_t, folds->count + 1);
  self->row_starts = KR_TAKE(context, pool, int64_t, folds->count + 1);
  bool ok = kr_agree(context) && states;
  for (int64_t i = 0; ok && i < samples; i++) {
    int64_t fold = folds->fold_of[model->ids[i]];
    keys[i] = fold == KR_NEVER_LEAVES || !states[fold].leaves
                  ? never
                  : (double)(states[fold].first - (states[fold].refitted ? samples : 0));
  }
  if (ok)
    kr_order_by_key(self->samples, samples, keys);
  for (int64_t i = 0; ok && i < samples; i++) {
    double key = keys[self->samples[i]];
    if (key != (i ? keys[self->samples[i - 1]] : never)) {
      self->sample_starts[self->count] = i;
      self->row_starts[self->count++] = rows;
      self->refitted += key < 0;
    }
    rows += kr_list_rows(model->rows, self->samples + i, 1, self->rows + rows);
  }
  if (ok) {
    self->sample_starts[self->count] = samples;
    self->row_starts[self->count] = rows;
  }
  kr_free(keys);
  return ok;
}

bool kr_order_by_fold(kr_context *context, kr_pool *pool, const kr_model *model,
                      const kr_folds *folds, const kr_job *job, kr_fold_order *by_fold) {
  fold_state *states = survey(context, model, folds);
  *by_fold =
      (kr_fold_order){.exact = states && job && choose_ways(model, job, folds->count, states)};
  if (states && !job)
    merge_some(model, folds->count, states);
  bool ok = arrange(context, pool, model, folds, states, by_fold);
  kr_free(states);
  return ok;
}
