#include "study/folds.h"

#include "base/comm.h"
#include "data/columns.h"

bool kr_renumber_folds(kr_context *context, int64_t samples, kr_folds *folds) {
  int64_t *numbers = kr_allocate(context, samples, sizeof *numbers); /* from 1 */
  folds->count = 0;
  for (int64_t i = 0; numbers && i < samples; i++) {
    int64_t fold = folds->fold_of[i];
    if (fold != KR_NEVER_LEAVES && !numbers[fold])
      numbers[fold] = ++folds->count;
    folds->fold_of[i] = fold == KR_NEVER_LEAVES ? fold : numbers[fold] - 1;
  }
  kr_free(numbers);
  return numbers != nullptr;
}

/* Deals the folds, in a random order, into fewer. */
static bool deal(kr_context *context, uint64_t seed, int64_t samples, int64_t wanted,
                 kr_folds *folds) {
  kr_pool pool = {};
  double *keys = KR_TAKE(context, &pool, double, folds->count);
  int64_t *order = KR_TAKE(context, &pool, int64_t, folds->count);
  int64_t *dealt = KR_TAKE(context, &pool, int64_t, folds->count);
  bool ok = kr_agree(context);
  if (ok)
    kr_shuffle(seed, folds->count, keys, order);
  for (int64_t i = 0; ok && i < folds->count; i++)
    dealt[order[i]] = i % wanted;
  for (int64_t i = 0; ok && i < samples; i++)
    folds->fold_of[i] = dealt[folds->fold_of[i]];
  folds->count = wanted;
  kr_pool_release(&pool);
  return ok;
}

bool kr_assign_folds(kr_context *context, kr_pool *pool, const kr_data *data, const kr_spec *spec,
                     const int64_t *first_copy, kr_folds *folds) {
  int64_t samples = data->samples.total, wanted = spec->folds;
  folds->fold_of = KR_TAKE(context, pool, int64_t, samples);
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0; i < samples; i++)
    folds->fold_of[i] = first_copy ? first_copy[i] : i;
  if (spec->options.group)
    json_decref(kr_column_groups(context, data, spec->options.group, folds->fold_of));
  if (!context->status)
    kr_renumber_folds(context, samples, folds);
  if (!kr_agree(context))
    return false;
  if (folds->count < kr_max(2, wanted))
    return kr_fail(context, KR_ERROR_INPUT, "%s has %ld different %s, too few for %ld folds",
                   data->schema.source, (long)folds->count,
                   spec->options.group ? "groups" : "samples", (long)kr_max(2, wanted));
  return !wanted || deal(context, (uint64_t)spec->options.seed, samples, wanted, folds);
}
