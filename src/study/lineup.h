/* A model's samples and rows, lined up fold after fold; and how each fold is to be left out. */
#ifndef KR_STUDY_LINEUP_H
#define KR_STUDY_LINEUP_H

#include "solve/plan.h"
#include "study/folds.h"

/* Those that never leave come first. */
typedef struct {
  int64_t count;    /* of folds */
  int64_t refitted; /* the first of them are solved for; the inverse matrix gives the others */
  bool exact;       /* else some folds, drawn at random, leave as one and stand for all */
  int64_t *samples, *sample_starts, *rows, *row_starts;
} kr_lineup;

/* Collective. Takes the fastest way that fits the job's memory. Without a job, it is not exact. */
bool kr_line_up(kr_context *context, kr_pool *pool, const kr_model *model, const kr_folds *folds,
                const kr_job *job, kr_lineup *lineup);

#endif
