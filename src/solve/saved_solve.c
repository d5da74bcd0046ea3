#include "solve/saved_solve.h"

static json_t *strategy_state(const kr_strategy *strategy) {
  return json_pack("{si si sI sI si}", "solver", strategy->solver, "full", strategy->full, "head",
                   (json_int_t)strategy->low_rank, "block_rows", (json_int_t)strategy->block_rows,
                   "stores_matrix", strategy->stores_matrix);
}

static kr_strategy strategy_from(const json_t *state) {
  return (kr_strategy){
      .solver = (kr_solver)kr_max(KR_CHOLESKY, kr_min(kr_state_integer(state, "solver"), KR_CG)),
      .full = kr_state_integer(state, "full"),
      .low_rank = kr_state_integer(state, "head"),
      .block_rows = kr_max(1, kr_state_integer(state, "block_rows")),
      .stores_matrix = kr_state_integer(state, "stores_matrix")};
}

void kr_offer_strategy(const kr_system *system, const kr_job *job, const kr_strategy *strategy) {
  json_t *state = strategy_state(strategy);
  json_object_update_new(state,
                         json_pack("{sI sf}", "block", (json_int_t)kr_job_grid(job, 0).rows.block,
                                   "slowness", job->slowness));
  kr_checkpoint_offer(system->checkpoint, KR_SAVED_STRATEGY, (kr_offer){.state = state});
}

bool kr_resume_strategy(kr_context *context, const kr_system *system, kr_job *job,
                        kr_strategy *strategy) {
  json_t *state = kr_checkpoint_find(context, system->checkpoint, KR_SAVED_STRATEGY, nullptr);
  if (!state)
    return context->status == KR_OK;
  kr_job same = *job;
  kr_strategy saved = strategy_from(state);
  same.asked.block = kr_max(1, kr_state_integer(state, "block"));
  same.slowness = json_number_value(json_object_get(state, "slowness"));
  json_decref(state);
  saved.full = job->asked.storage == KR_FULL_STORAGE;
  saved = kr_estimate(&same, job->rates, saved);
  if (saved.fits && (job->asked.solver == KR_AUTO || job->asked.solver == saved.solver)) {
    *job = same;
    *strategy = saved;
    return true;
  }
  kr_note(context, "the checkpoint's %s %s, so its matrices go unused",
          kr_solver_name(saved.solver),
          saved.fits ? "is not the solver asked for" : "does not fit here");
  kr_checkpoint_remove(context, system->checkpoint, KR_SAVED_LOW_RANK);
  return true;
}

typedef struct {
  const double *x;
  int64_t size;
} solution;

static bool write_solution(kr_context *context, kr_store *store, const void *user) {
  const solution *self = user;
  return kr_store_write_whole(context, store, "x", KR_FLOAT64, self->size, 0, self->x);
}

bool kr_save_solution(kr_context *context, const kr_system *system, const kr_strategy *strategy,
                      const double *x, const kr_outcome *outcome) {
  solution whole = {x, system->rows.count * system->label_count};
  json_t *state = strategy_state(strategy);
  json_object_update_new(state, json_pack("{sI sf}", "iterations", (json_int_t)outcome->iterations,
                                          "residual", outcome->residual));
  kr_checkpoint_offer(system->checkpoint, KR_SAVED_SOLUTION,
                      (kr_offer){state, write_solution, &whole, 8 * (double)whole.size});
  bool ok = kr_checkpoint_save(context, system->checkpoint);
  kr_checkpoint_withdraw(system->checkpoint, KR_SAVED_SOLUTION);
  for (int part = KR_SAVED_STRATEGY; ok && part < KR_SAVED_SOLUTION; part++)
    kr_checkpoint_remove(context, system->checkpoint, (kr_saved_part)part);
  return ok;
}

bool kr_resume_solution(kr_context *context, const kr_system *system, kr_strategy *strategy,
                        double *x, kr_outcome *outcome) {
  kr_store *store;
  json_t *state = kr_checkpoint_find(context, system->checkpoint, KR_SAVED_SOLUTION, &store);
  bool found = state && kr_store_read_whole(context, store, "x", KR_FLOAT64,
                                            system->rows.count * system->label_count, 0, x);
  if (found) {
    *strategy = strategy_from(state);
    outcome->iterations = kr_state_integer(state, "iterations");
    outcome->was_saved = true;
    outcome->residual = json_number_value(json_object_get(state, "residual"));
  }
  kr_store_close(store);
  json_decref(state);
  return found;
}
