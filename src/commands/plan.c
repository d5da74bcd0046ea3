/* `plan`: what a job would need, here or on other nodes. */
#include "commands/setup.h"
#include "kernel/features.h"

#include <math.h>

/* What a rank holds before it has any data: the program, MPI and their buffers. */
constexpr double IDLE_RANK_BYTES = 30e6;
/* Every rank has the ids, labels, weights, ridge and coefficients whole. */
constexpr double ROW_BYTES = 48.0;
enum { MOST_RANKS = 1 << 22, ASSUMED_FEATURES = 100 };

static void set_ranks(kr_job *job, int nodes, int ranks_per_node, int cores, double data_bytes) {
  job->nodes = nodes;
  job->ranks_per_node = ranks_per_node;
  job->ranks = nodes * ranks_per_node;
  job->threads = (int)kr_max(1, cores / ranks_per_node);
  job->resident = IDLE_RANK_BYTES + data_bytes / job->ranks + ROW_BYTES * (double)job->rows;
}

/* Other nodes are taken to be like this one. A rank for each core, unless only more are legal. */
static bool lay_out(kr_context *context, const kr_spec *spec, double data_bytes, kr_job *job) {
  int64_t nodes = spec->options.nodes ? spec->options.nodes : job->nodes,
          cores = (int64_t)job->ranks_per_node * job->threads;
  int64_t ranks_per_node = spec->options.ranks_per_node ? spec->options.ranks_per_node
                           : spec->options.nodes || spec->options.threads
                               ? kr_max(1, cores / kr_max(1, spec->options.threads))
                               : job->ranks_per_node;
  if (nodes * ranks_per_node > MOST_RANKS)
    return kr_fail(context, KR_ERROR_ARGUMENT, "more than %d ranks", MOST_RANKS);
  if (spec->options.memory)
    job->memory = (double)spec->options.memory;
  if (spec->options.network)
    job->rates.network = job->nominal.network = (double)spec->options.network;
  if (spec->options.threads)
    cores = spec->options.threads * ranks_per_node;
  set_ranks(job, (int)nodes, (int)ranks_per_node, (int)cores, data_bytes);
  while (!spec->options.ranks_per_node && !job->asked.grid_rows && job->ranks_per_node < 256 &&
         job->ranks < MOST_RANKS && kr_choose_strategy(job, 0).broken_limit)
    set_ranks(job, job->nodes, job->ranks_per_node + 1, (int)cores, data_bytes);
  return kr_check_grid(context, job);
}

static bool study_data(kr_context *context, const kr_data *data, const kr_spec *spec,
                       kr_setup *setup) {
  if (!kr_set_up(context, data, spec, false, setup))
    return false;
  kr_report_all(context, kr_settings_to_json(&setup->settings));
  kr_job *job = &setup->job;
  kr_solver asked = job->asked.solver;
  job->asked.solver = kr_is_approximate(asked)
                          ? asked
                          : KR_CG; /* so that the spectrum is probed for the alternatives too */
  bool ok = kr_job_study(context, &setup->system, true, job);
  job->asked.solver = asked;
  double data_bytes =
      fmax(job->resident - IDLE_RANK_BYTES - ROW_BYTES * (double)job->rows, 0) * job->ranks;
  if (spec->options.samples) { /* the data stand for a larger set of their kind */
    double growth = (double)spec->options.samples / (double)job->samples;
    *job = kr_job_scaled(job, growth);
    data_bytes *= growth;
  }
  return ok && (!(spec->options.nodes || spec->options.ranks_per_node || spec->options.samples ||
                  spec->options.memory || spec->options.threads || spec->options.network) ||
                lay_out(context, spec, data_bytes, job));
}

static bool study_size(kr_context *context, const kr_spec *spec, kr_job *job) {
  if (!spec->options.samples)
    return kr_fail(context, KR_ERROR_ARGUMENT, "plan needs a data file or --samples");
  double features = spec->options.features ? (double)spec->options.features : ASSUMED_FEATURES;
  return kr_job_start(context, &spec->solving, spec->options.samples, spec->options.samples,
                      kr_max(1, spec->options.labels.count), kr_features_cost(features, features),
                      job) &&
         kr_job_study(context, nullptr, true, job) &&
         lay_out(context, spec, 16 * features * (double)spec->options.samples, job);
}

static void report_plan(kr_context *context, const kr_job *job, kr_strategy chosen) {
  kr_grid grid = kr_job_grid(job, 0);
  kr_report_all(context, json_pack("{sI sI}", "samples", (json_int_t)job->samples, "rows",
                                   (json_int_t)job->rows));
  kr_report_all(context, kr_strategy_to_json(job, chosen));
  json_t *alternatives = json_array();
  for (int way = 0; way <= KR_CG; way++) { /* cholesky comes in both storages */
    kr_job other = *job;
    other.asked.storage = way ? KR_HALF_STORAGE : KR_FULL_STORAGE;
    json_array_append_new(
        alternatives,
        kr_strategy_to_json(job, kr_best_for(&other, way ? (kr_solver)way : KR_CHOLESKY, 0)));
  }
  for (int solver = KR_NYSTROM; solver <= KR_LOCAL;
       solver++) /* where nothing exact fits, or one of them is asked for */
    if ((!chosen.fits || kr_is_approximate(job->asked.solver)) &&
        (solver == KR_NYSTROM || job->rows == job->samples))
      json_array_append_new(alternatives,
                            kr_strategy_to_json(job, kr_best_for(job, (kr_solver)solver, 0)));
  if (chosen.solver == KR_LOCAL)
    kr_report(context, "method", json_string(chosen.has_graph ? "graph" : "exact"));
  kr_report_all(context,
                json_pack("{sI sI si si si si s[ii] sI so}", "memory_per_rank",
                          (json_int_t)fmin(chosen.bytes, 9e18), "available_memory",
                          (json_int_t)fmin(job->memory, 9e18), "nodes", job->nodes, "ranks",
                          job->ranks, "ranks_per_node", job->ranks_per_node, "threads",
                          job->threads, "grid", grid.rows.ranks, grid.columns.ranks, "block_size",
                          (json_int_t)grid.rows.block, "alternatives", alternatives));
}

kr_status kr_plan(kr_context *context, const kr_data *data, const kr_options *options) {
  kr_spec parsed, *spec = &parsed;
  if (!kr_begin_job(context, options, spec))
    return context->status;
  kr_setup setup = {.may_approximate = true};
  if (data ? study_data(context, data, spec, &setup) : study_size(context, spec, &setup.job)) {
    kr_strategy chosen = kr_choose_strategy(&setup.job, 0);
    report_plan(context, &setup.job, chosen);
    if (!chosen.fits)
      kr_refuse(context, &setup.job, 0);
  }
  kr_setup_release(&setup);
  return context->status;
}
