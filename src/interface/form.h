/* A form of model: what its solution is, and how that predicts. An exact model has a coefficient
 * for each training row, `nystrom` one for each centre, and `local` keeps the labels and solves a
 * small problem for each query. model/forms.h lists them. Every function with a context is
 * collective. */
#pragma once

#include "interface/model_file.h"
#include "solve/cost.h"

/* A prepared model, with all that its solve takes and gives. */
typedef struct {
  kr_model *model;
  const kr_data *data;
  const kr_targets *targets;
  const kr_system *system;
  const kr_job *job;
  kr_strategy *strategy; /* the planned one; afterwards the one that was used */
  kr_outcome *outcome;
} kr_fitting;

/* Predictions for a data set, less the baselines. The arrays are whole on every rank. */
typedef struct {
  const kr_data *data;
  kr_sharded *queries; /* from kr_kind.encode; they may be reordered */
  int64_t *ids;        /* starts as 0, 1, 2, ...: the place in the data of each value */
  double *values;      /* samples x labels, column-major */
  double *variances;   /* in the kernel's units; NULL unless the form has `leave_out` */
} kr_kernel_sums;

struct kr_form {
  const char *approximation; /* its name, or NULL if the form is exact */
  bool has_centers;          /* once fitted, the model's samples are its centres alone */
  const char *lacks_forces, *lacks_variance; /* the reason, or NULL */
  bool (*fit)(kr_context *context, const kr_fitting *fitting);
  bool (*sum_kernels)(kr_context *context, const kr_model *model, const kr_kernel_sums *sums);
  /* These two are for a form that solves anew for each query, and else NULL. The first predicts
   * some training samples from the others. The second fills zeros with the rows x labels
   * coefficients that hold for one sample. */
  bool (*leave_out)(kr_context *context, const kr_model *model, const int64_t *samples,
                    int64_t count, double *values, double *variances);
  bool (*coefficients_at)(kr_context *context, const kr_model *model, const kr_data *sample,
                          double *coefficients);
  /* Optional. Completes a model that is otherwise read, from the file's "approximation". */
  bool (*read)(kr_model_reader reader, const json_t *description, kr_model *model);
  void (*summarize)(const kr_model *model, json_t *summary); /* optional */
};
