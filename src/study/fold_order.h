/* The plan of a cross-validation: a model's samples and rows in the order of their folds, and
 * whether each fold is left out by a new fit or through the inverse matrix. */
#pragma once

#include "solve/plan.h"
#include "study/folds.h"

/* Samples that are in every training set belong to no fold, and come first. */
typedef struct {
  int64_t count;    /* of folds */
  int64_t refitted; /* so many, from the first, get a new fit; the others use the inverse matrix */
  bool exact;       /* else one held-out set, of folds drawn at random, gives an estimate */
  int64_t *samples, *sample_starts, *rows, *row_starts; /* each order, and where each fold starts */
} kr_fold_order;

/* Collective. Takes the fastest way that fits the job's memory. NULL for the job asks for the
 * estimate. */
bool kr_order_by_fold(kr_context *context, kr_pool *pool, const kr_model *model,
                      const kr_folds *folds, const kr_job *job, kr_fold_order *by_fold);
