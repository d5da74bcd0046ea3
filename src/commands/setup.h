/* Everything that comes before a solve, which `train` and `plan` share. */
#pragma once

#include "solve/plan.h"
#include "tune/choose.h"

/* Starts as `{}`, but for the first two. */
typedef struct {
  kr_checkpoint *checkpoint; /* borrowed, or NULL */
  bool may_approximate;
  kr_spec spec;          /* the user's, with what the data have shown */
  int64_t tuned_samples; /* the most that a trial was fitted to */
  kr_settings settings;
  kr_model *model;
  kr_targets targets;

  kr_system system;
  kr_job job;
  json_t *chosen;   /* the names of the settings that were not the user's */
  json_t *held_out; /* of study/estimate.h, once trained */
} kr_setup;

/* Collective. Checks the data, chooses the settings and encodes the samples. `for_here` refuses at
 * once a job that cannot fit on this context. Release it also after a failure. */
bool kr_set_up(kr_context *context, const kr_data *data, const kr_spec *spec, bool for_here,
               kr_setup *setup);
void kr_setup_release(kr_setup *setup);

void kr_setup_set_lambda(kr_setup *setup, double lambda);

/* The settings, as the keys of a report. */
json_t *kr_settings_to_json(const kr_settings *settings);

/* Notes the settings if any were not the user's, and reports them. */
void kr_announce_settings(kr_context *context, const kr_setup *setup);

/* Fails unless the grid that the user asked for suits the job's ranks. */
bool kr_check_grid(kr_context *context, const kr_job *job);
