/* The inverse of K + ridge, with its rows in the order of a list: from a Cholesky factor or, for
 * many lambdas on one rank, from one band form of the weighted K. */
#pragma once

#include "linalg/band.h"
#include "solve/check.h"
#include "solve/cost.h"
#include "study/fold_order.h"

/* Starts as `{}`. */
typedef struct {
  kr_triangle *matrix;
  double log_determinant;
  kr_band band; /* of order zero for a factor */
  double *roots, *band_factor;
  kr_probes probes;
  double *kernel_images; /* of the probes without the ridge, for a band form */
  kr_pool pool;
} kr_inverse;

/* Collective, as are all. Release it also after a failure. */
bool kr_inverse_factor(kr_context *context, const kr_system *system, const int64_t *list,
                       const kr_job *job, kr_inverse *self);
void kr_inverse_release(kr_inverse *self);

bool kr_band_pays(const kr_job *job, int64_t lambdas, bool inverts);
bool kr_inverse_reduce(kr_context *context, const kr_system *system, const int64_t *list,
                       const double *weights, const kr_job *job, kr_inverse *self);
/* Sets the lambda of a band form. */
bool kr_inverse_shift(kr_context *context, kr_inverse *self, double lambda);

bool kr_inverse_apply(kr_context *context, const kr_inverse *self, double *vectors, int64_t count);

/* The same, and checks the first solutions: as many as `listed` has labels. That system has its
 * rows in the order of the list. */
bool kr_inverse_solve(kr_context *context, const kr_inverse *self, kr_system listed,
                      double *vectors, int64_t count);

/* Checks a factor for which there are no labels to solve for. */
bool kr_inverse_check(kr_context *context, const kr_inverse *self, kr_system system);

/* For the folds that are not refitted: turns `count` solutions, in place, into what their right
 * sides differ by from the predictions without the fold, and fills those predictions' variances.
 * Other rows become zero. A factor is spent afterwards. */
bool kr_inverse_leave_out(kr_context *context, kr_inverse *self, const kr_fold_order *by_fold,
                          double *vectors, int64_t count, double *variances);
