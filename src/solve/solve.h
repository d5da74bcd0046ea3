/* Solving a system exactly, by a planned strategy and by stronger ones if that stalls. */
#pragma once

#include "solve/plan.h"

/* Collective. `x` starts as zeros, and `strategy` ends as the one that succeeded. */
bool kr_solve(kr_context *context, const kr_system *system, kr_job job, kr_strategy *strategy,
              double *x, kr_outcome *outcome);

/* Collective. Plans and solves another system on the machine of `job`. */
bool kr_plan_and_solve(kr_context *context, const kr_system *system, const kr_job *job, double *x);
