/* Choosing how to solve a job. */
#pragma once

#include "solve/cost.h"

/* Collective. The job of solving on this context, within the memory that is left now. */
bool kr_job_start(kr_context *context, const kr_solver_settings *asked, int64_t samples,
                  int64_t rows, int64_t labels, kr_operator_cost cost, kr_job *job);

/* The same machine and wishes, for another system. */
kr_job kr_job_for(const kr_job *job, const kr_system *system);

/* The same problem with this share of its samples. */
kr_job kr_job_scaled(const kr_job *job, double share);

/* The same job on fewer of the ranks, each with the memory that it had. */
kr_job kr_job_on(const kr_job *job, int ranks);

/* Collective. Looks at the spectrum and times the machine, where the job is long enough to repay
 * that, or `always`. The system may be NULL. */
bool kr_job_study(kr_context *context, const kr_system *system, bool always, kr_job *job);

/* The fastest way for one solver that fits, whose low-rank factor has at least that many columns;
 * if none does, the smallest. */
kr_strategy kr_best_for(const kr_job *job, kr_solver solver, int64_t least_columns);

/* The same over the solvers that the user allows. */
kr_strategy kr_choose_strategy(const kr_job *job, int64_t least_columns);

/* Fails with what the job needs, and with what would fit. */
bool kr_refuse(kr_context *context, const kr_job *job, int64_t least_columns);

extern const char *const kr_solver_names[KR_LOCAL + 1],
    *const kr_storage_names[KR_HALF_STORAGE + 1];
const char *kr_solver_name(kr_solver solver);
json_t *kr_strategy_to_json(const kr_job *job, kr_strategy strategy);
