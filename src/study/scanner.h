/* Judging settings. Teams of ranks take trials of their own, and no trial is made twice. */
#pragma once

#include "study/holdout.h"

typedef enum { KR_BY_MAE, KR_BY_RMSE, KR_BY_LIKELIHOOD } kr_criterion;

/* NaN where a number does not apply. */
typedef struct {
  double score; /* above zero, and lower is better; infinite if the matrix does not factor */
  double mae, rmse, force_rmse, log_likelihood;
  double inexact;   /* 1 if a sample stood for the folds */
  double amplitude; /* see kr_holdout */
} kr_verdict;

typedef struct {
  kr_settings settings;
  kr_verdict verdict;
} kr_trial;

typedef struct kr_scanner {
  /* Set by the caller, who leaves the rest zero */
  const kr_spec *spec;
  const json_t *labels;
  kr_folds folds; /* of the samples that kr_scanner_start takes */
  kr_criterion criterion;
  double noise_penalty; /* the rounding of a prediction counts as an error this many times */
  /* NULL, or a started scanner that fits to fewer samples, and judges on the same. Each score then
   * goes on along its learning curve, for `curve_steps` times the step from that scanner to this.
   */
  struct kr_scanner *smaller;
  double curve_steps;
  void (*on_trial)(kr_context *context, void *user, int64_t done); /* or NULL */
  void *user;
  kr_checkpoint *checkpoint; /* or NULL; it keeps finished trials */
  /* Results */
  kr_trial *trials;
  int64_t trial_count;
  /* Private */
  json_t *saved; /* the verdicts of all scanners of this job, by a text for the trial */
  int teams;
  kr_context team;
  kr_job job;
  kr_data *data;
  kr_settings prepared;
  kr_model *model;
  kr_targets targets;
  kr_holdout holdout;
} kr_scanner;

/* Collective, as are all that take a context. On the samples order[0], order[1], ... of the data,
 * of which `job` describes all, and for about `tasks` widths at a time. Release it also after a
 * failure. */
bool kr_scanner_start(kr_context *context, const kr_data *data, const int64_t *order, int64_t count,
                      const kr_job *job, int64_t tasks, kr_scanner *self);
void kr_scanner_release(kr_scanner *self);

/* Points that differ in lambda alone should stand together. */
bool kr_scanner_try(kr_context *context, kr_scanner *self, const kr_settings *points,
                    int64_t count);

/* NULL if it has not been tried. Trials move with the next try. */
const kr_trial *kr_scanner_find(const kr_scanner *self, const kr_settings *point);

double kr_scanner_score(const kr_scanner *self, const kr_trial *trial);

/* Among those that differ from `family` in sigma and lambda alone or, if that is NULL, among all.
 * NULL if none has succeeded. */
const kr_trial *kr_scanner_best(const kr_scanner *self, const kr_settings *family);

/* The score of a family's best trials, to compare it with others. Its curve takes the best at each
 * size, so that settings which overfit the smaller one do not pass for fast learners. */
double kr_family_score(const kr_scanner *self, const kr_settings *family);
