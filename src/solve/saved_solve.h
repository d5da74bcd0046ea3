/* The strategy and the finished solution in a system's checkpoint. Without one, nothing happens. */
#pragma once

#include "solve/plan.h"

void kr_offer_strategy(const kr_system *system, const kr_job *job, const kr_strategy *strategy);

/* Collective, as is the rest. Takes the saved strategy and its block size, if there is one that the
 * job allows and that fits. */
bool kr_resume_strategy(kr_context *context, const kr_system *system, kr_job *job,
                        kr_strategy *strategy);

/* Saves at once, and then removes the large parts. */
bool kr_save_solution(kr_context *context, const kr_system *system, const kr_strategy *strategy,
                      const double *x, const kr_outcome *outcome);

/* False if there is none, and after a failure. */
bool kr_resume_solution(kr_context *context, const kr_system *system, kr_strategy *strategy,
                        double *x, kr_outcome *outcome);
