/* How the fitted baselines change when a fold leaves. */
#pragma once

#include "study/fold_order.h"

typedef struct {
  int64_t terms;  /* a constant, and perhaps the count of each element */
  double *design; /* the model's rows x terms */
  double
      *shifts; /* of the terms' coefficients: terms x labels for each fold of the order by fold */
} kr_downdate;

/* Collective. */
bool kr_downdate_baselines(kr_context *context, kr_pool *pool, const kr_model *model,
                           const kr_targets *targets, const kr_data *data,
                           const kr_fold_order *by_fold, kr_downdate *downdate);
