/* Choosing the samples of a pool that would teach the most. Each is the best given those before. */
#pragma once

#include "model/model.h"

enum { KR_MOST_BY_VARIANCE = 2000 };

typedef struct {
  int64_t count;
  int64_t *indices; /* in the pool */
  double *scores;
} kr_selection;

/* Collective, as are both. The score is the distance to the nearest sample that is chosen or, with
 * `avoids_model`, the model's. Else the first of the pool comes first, with an infinite score. */
bool kr_select_farthest(kr_context *context, const kr_model *model, bool avoids_model,
                        const kr_data *pool, kr_selection selection);

/* The score is the variance in the kernel's units. */
bool kr_select_uncertain(kr_context *context, const kr_model *model, const kr_data *pool,
                         const kr_spec *spec, kr_selection selection);
