/* Models of the first samples of an order. The leading part of a Cholesky factor is the factor of
 * the leading rows, so one factorisation serves them all. */
#pragma once

#include "model/model.h"
#include "solve/check.h"
#include "solve/plan.h"

typedef struct {
  /* Set by the caller, who leaves the rest zero */
  const kr_model *parent; /* prepared for all the data, and with its ridge set */
  const kr_data *data;
  const kr_spec *spec;
  double lambda;
  kr_job job;
  const int64_t *order; /* of all the samples in the data */
  /* Private */
  kr_triangle *factor;
  const int64_t *sizes;
  kr_probes probes; /* a set for each size, with zeros past its rows */
  int64_t *rows, *row_starts;
  kr_pool pool;
} kr_nest;

/* Collective, as are all. Factors, unless separate solves of these sizes are faster. The sizes must
 * outlast the fits. Release it also after a failure. */
bool kr_nest_start(kr_context *context, kr_nest *self, const int64_t *sizes, int count);
void kr_nest_release(kr_nest *self);

/* `muted` is as for kr_model_derive. Destroy the model also after a failure. */
bool kr_nest_fit(kr_context *context, const kr_nest *self, int64_t size, const bool *muted,
                 kr_model **model);
