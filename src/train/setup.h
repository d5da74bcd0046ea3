/* Everything that comes before a solve, which `train` and `plan` share. */
#ifndef KR_TRAIN_SETUP_H
#define KR_TRAIN_SETUP_H

#include "solve/plan.h"
#include "study/search.h"

/* Starts as `{0}`. */
typedef struct {
  kr_candidate choice;
  kr_model *model;
  kr_targets targets;
  double *ridge;
  kr_system system;
  kr_job job;
  json_t *chosen; /* the names of the settings that were not the user's */
} kr_setup;

/* Collective. Checks the data, chooses the settings and encodes the samples. `for_here` refuses at
 * once a job that cannot fit on this context. Release it also after a failure. */
bool kr_set_up(kr_context *context, const kr_data *data, const kr_options *options, bool for_here,
               kr_setup *setup);
void kr_setup_release(kr_setup *setup);

void kr_setup_set_lambda(kr_setup *setup, double lambda);

/* Fails unless the grid that the user asked for suits the job's ranks. */
bool kr_check_grid(kr_context *context, const kr_job *job);

#endif
