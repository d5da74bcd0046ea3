/* Small problems on each query's nearest training samples. */
#pragma once

#include "model/records.h"

/* For the variance of a model that is not local itself. */
enum { KR_LOCAL_NEIGHBORS = 64 };

/* Where to put the results of all the queries, on every rank. Each may be NULL. */
typedef struct {
  double *values;       /* queries x labels, column-major; for a local model */
  double *variances;    /* in the kernel's units */
  double *coefficients; /* of one query: the model's rows x labels, starting as zeros */
} kr_local_results;

/* Collective, as are all. The variance given only the nearest of the value rows `known`. */
bool kr_local_variances(kr_context *context, const kr_model *model, kr_rows known, kr_rows queries,
                        double *variances);

/* For a local model. The values are without the baselines. */
bool kr_predict_locally(kr_context *context, const kr_model *model, const kr_data *data,
                        kr_local_results results);

/* The same for some of its own samples, each from the others. */
bool kr_validate_locally(kr_context *context, const kr_model *model, const int64_t *samples,
                         int64_t count, kr_local_results results);
