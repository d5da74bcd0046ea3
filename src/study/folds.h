/* Which samples leave together. */
#pragma once

#include "model/model.h"

enum { KR_NEVER_LEAVES = -1 };

typedef struct {
  int64_t count;
  int64_t *fold_of; /* for each sample in the order of the data, on every rank */
} kr_folds;

/* Collective. From the options folds, group and seed. Unless `first_copy` is NULL, copies leave
 * together, so that none is judged on its twin. */
bool kr_assign_folds(kr_context *context, kr_pool *pool, const kr_data *data, const kr_spec *spec,
                     const int64_t *first_copy, kr_folds *folds);

/* Numbers the folds from 0 as they first appear. They must be below the number of samples. Local.
 */
bool kr_renumber_folds(kr_context *context, int64_t samples, kr_folds *folds);
