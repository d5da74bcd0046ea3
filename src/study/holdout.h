/* What a model would predict for samples that it had not known. Settings and the scaling of the
 * features stay as they are; baselines are fitted anew. */
#pragma once

#include "study/downdate.h"
#include "study/inverse.h"

/* Starts as `{}`. */
typedef struct {
  kr_model *model;
  const kr_targets *targets;
  kr_job job;
  uint64_t seed;
  kr_fold_order by_fold;
  kr_downdate downdate;
  kr_inverse inverse;
  /* Results, in the order of the model's rows; NaN where there is none */
  double *residuals; /* rows x labels: the label less the prediction */
  double *variances; /* of those, in the kernel's units */
  double *norms;     /* of each label's coefficients */
  double log_likelihood;
  double amplitude; /* the likeliest variance of the first label, for a kernel of 1 */
  kr_pool pool;
} kr_holdout;

/* Collective, as are all. Without any fold it gives the likelihood alone. Release it also after a
 * failure. */
bool kr_holdout_start(kr_context *context, kr_model *model, const kr_targets *targets,
                      const kr_data *data, const kr_folds *folds, const kr_job *job, uint64_t seed,
                      kr_holdout *self);
void kr_holdout_release(kr_holdout *self);

/* Sets the model's kernel, for this many runs. */
bool kr_holdout_set_kernel(kr_context *context, kr_holdout *self, kr_kernel kernel, int64_t runs);

bool kr_holdout_run(kr_context *context, kr_holdout *self, double lambda);

/* What a fit to some samples gives. The last two may be NULL. */
typedef struct {
  double *residuals; /* among those of all rows */
  double *norms, *amplitude;
} kr_refit_results;

/* Solves the equations of the `fitted` samples, which ascend, and judges these other rows. */
bool kr_fit_and_judge(kr_context *context, const kr_system *system, const kr_job *job,
                      const int64_t *fitted, int64_t fitted_count, const int64_t *rows,
                      int64_t row_count, kr_refit_results results);

/* The same without one fold of the order by fold, and for its rows. */
bool kr_refit_without(kr_context *context, const kr_system *system, const kr_job *job,
                      const kr_fold_order *by_fold, int64_t fold, kr_refit_results results);
