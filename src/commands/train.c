/* The whole job: choose, plan, fit. */
#include "base/comm.h"
#include "base/machine.h"
#include "base/random.h"
#include "commands/setup.h"
#include "data/columns.h"
#include "linalg/dense.h"
#include "model/file.h"
#include "model/score.h"
#include "solve/saved_solve.h"
#include "study/estimate.h"
#include "study/variance.h"

#include <string.h>

static void announce(kr_context *context, const kr_setup *setup, kr_strategy strategy) {
  kr_announce_settings(context, setup);
  kr_note(context, "solving %ld rows with %s: about %.*f s and %s on each node",
          (long)setup->job.rows, kr_solver_name(strategy.solver), strategy.seconds < 10 ? 2 : 0,
          strategy.seconds, kr_format_bytes(strategy.bytes * setup->job.ranks_per_node).text);
}

static void note_fit(const kr_context *context, const kr_model *model) {
  if (kr_lacks_forces(model))
    kr_warn(context, "leaving out the forces: %s", kr_lacks_forces(model));
  else if (!model->fits_forces)
    kr_warn(context, "leaving out the forces, which are placeholders or may not be this label's; "
                     "--fit energy,forces uses them");
  else if (!model->fits_energy)
    kr_warn(context, "fitting forces alone, since no energy is evident; --label names one");
}

/* A saved matrix or vector holds only for these settings, and this order of the samples. */
static void attach_checkpoint(kr_setup *setup) {
  const kr_model *model = setup->model;
  uint64_t hash = kr_hash_numbers((uint64_t)model->encoder.maps.count,
                                  (double[]){model->kernel.sigma, setup->settings.lambda}, 2);
  for (int64_t i = 0; setup->checkpoint && i < model->records.total; i++)
    hash = kr_hash(hash, (uint64_t)model->ids[i]);
  kr_checkpoint_set_system(setup->checkpoint, hash);
  kr_checkpoint_offer(setup->checkpoint, KR_SAVED_SETTINGS,
                      (kr_offer){.state = kr_settings_to_json(&setup->settings)});
  setup->system.checkpoint = model->form->approximation ? nullptr : setup->checkpoint;
}

/* Raises a lambda of our own choosing for as long as the matrix is not positive definite. */
static bool fit(kr_context *context, const kr_data *data, const kr_spec *spec, kr_setup *setup,
                kr_strategy *strategy, kr_outcome *outcome) {
  kr_model *model = setup->model;
  int64_t size = model->rows.count * kr_model_label_count(model);
  double first = setup->settings.lambda;
  kr_fitting fitting = {model,       data,     &setup->targets, &setup->system,
                        &setup->job, strategy, outcome};
  for (*outcome = (kr_outcome){}; !model->form->fit(context, &fitting); *outcome = (kr_outcome){}) {
    double lambda = setup->settings.lambda;
    if (context->status != KR_ERROR_NUMERIC || spec->options.lambda != 0 || lambda >= 1e8 * first)
      return false;
    kr_recover(context);
    kr_note(context, "the matrix is not positive definite with lambda %.3g; trying %.3g", lambda,
            10 * lambda);
    kr_setup_set_lambda(setup, 10 * lambda);
    attach_checkpoint(setup);
    memset(model->coefficients, 0, (size_t)size * sizeof(double));
  }
  return true;
}

static json_t *if_given(double option) {
  return option != 0 ? json_real(option) : nullptr;
}

static const char *describe_fit(const kr_model *model) {
  static const char *const lists[] = {
      "energy",        "forces",        "energy,forces",       "virial",
      "energy,virial", "forces,virial", "energy,forces,virial"};
  return model->learns_energy
             ? lists[model->fits_energy + 2 * model->fits_forces + 4 * model->fits_virial - 1]
             : "labels";
}

static json_t *history(const kr_context *context, const kr_data *data, const kr_spec *spec,
                       const kr_setup *setup, const char *fitted, kr_strategy strategy,
                       kr_outcome outcome) {
  kr_grid grid = kr_job_grid(&setup->job, 0);
  json_t *used = kr_strategy_to_json(&setup->job, strategy);
  json_t *record = json_pack(
      "{sf so* so* ss sI so* sI sb ss* so* so* sO sI so* sO sO sI sI sf s[ii] sI si si ss ss ss}",
      "lambda", setup->settings.lambda, "force_lambda", if_given(spec->options.force_lambda),
      "virial_lambda", if_given(spec->options.virial_lambda), "fit", fitted, "samples",
      (json_int_t)setup->job.samples, "recall", if_given(outcome.recall), "rows",
      (json_int_t)setup->job.rows, "standardize", setup->settings.standardize, "weight",
      spec->options.weight, "energy_weight", if_given(spec->options.energy_weight), "force_scale",
      if_given(spec->options.force_scale), "chosen", setup->chosen, "seed",
      (json_int_t)spec->options.seed, "data", json_string(data->schema.source), "solver",
      json_object_get(used, "solver"), "storage", json_object_get(used, "storage"), "head",
      (json_int_t)strategy.low_rank, "iterations", (json_int_t)outcome.iterations, "residual",
      outcome.residual, "grid", grid.rows.ranks, grid.columns.ranks, "block_size",
      (json_int_t)grid.rows.block, "ranks", context->ranks, "threads", setup->job.threads, "simd",
      kr_simd_name(kr_simd_level()), "blas", kr_blas_name(), "version", KR_VERSION);
  json_object_set(record, "held_out", setup->held_out);
  json_object_set_new(record, "energy_row_weight", if_given(setup->settings.energy_row_weight));
  json_decref(used);
  return record;
}

static void report_cost(kr_context *context, kr_strategy planned, kr_outcome outcome,
                        double seconds) {
  int64_t peak = (int64_t)kr_machine_peak_memory();
  int64_t largest = kr_largest(context, peak), total = kr_total(context, peak);
  kr_report_all(context, json_pack("{sf sf sf sI sI sI}", "factor_seconds", outcome.factor_seconds,
                                   "solve_seconds", seconds, "planned_seconds", planned.seconds,
                                   "planned_memory_per_rank", (json_int_t)planned.bytes,
                                   "peak_memory_per_rank", (json_int_t)largest, "peak_memory",
                                   (json_int_t)total));
}

static json_t *estimate_by_subsets(kr_context *context, const kr_data *data, kr_setup *setup) {
  return kr_estimate_errors(context,
                            (kr_estimate_request){setup->model, &setup->targets, data, &setup->job,
                                                  setup->settings.lambda, setup->system.seed,
                                                  setup->tuned_samples});
}

/* An exact fit to a subset says little of a model with fewer centres. But with many rows for each
 * centre, its errors on its training samples are nearly held-out ones (generalised
 * cross-validation). */
static bool correct_for_centers(kr_context *context, const kr_data *data, const kr_setup *setup,
                                json_t *held_out) {
  enum { SAMPLES = 500 };
  static const char *const keys[] = {"mae", "rmse", "force_rmse", "mae_per_atom", "rmse_per_atom"};
  double freedom = 1 - (double)setup->model->records.total / (double)setup->job.rows;
  if (!held_out || freedom < 0.5)
    return true;
  int64_t count = kr_min(data->samples.total,
                         kr_max(2, SAMPLES * setup->job.samples / setup->job.rows * 4)),
          chosen[4 * SAMPLES];
  kr_data *subset = nullptr;
  kr_predictions *predictions = nullptr;
  kr_options options = {.force_scale = setup->spec.options.force_scale};
  kr_stratified_sample(0, data->samples.total, count, chosen);
  context->quiet++;
  json_t *errors =
      kr_data_select(context, data, chosen, count, &subset) &&
              kr_make_predictions(context, setup->model, subset, &options, &predictions)
          ? kr_score(context, predictions, &options, false)
          : nullptr;
  context->quiet--;
  for (int i = 0; i < KR_COUNT(keys); i++)
    if (json_object_get(errors, keys[i]) && json_object_get(held_out, keys[i]))
      json_object_set_new(held_out, keys[i],
                          json_real(json_real_value(json_object_get(errors, keys[i])) / freedom));
  json_object_del(held_out, "measured");
  json_object_set_new(held_out, "fitted", json_integer(setup->job.samples));
  json_decref(errors);
  kr_predictions_destroy(&predictions);
  kr_data_destroy(&subset);
  return context->status == KR_OK;
}

static void warn_if_useless(const kr_context *context, const json_t *held_out) {
  constexpr double NO_BETTER = 0.9;
  const char *key = json_object_get(held_out, "force_rmse") ? "force_rmse" : "rmse";
  double error = json_real_value(json_object_get(held_out, key)),
         baseline = json_real_value(json_object_get(json_object_get(held_out, "baseline"), key));
  if (baseline > 0 && error > NO_BETTER * baseline)
    kr_warn(context,
            "the model has learned next to nothing: its held-out RMSE is %.3g, and that of the "
            "baseline alone %.3g. Check the label and the features",
            error, baseline);
}

/* This is not saved, so the run that has solved may stop, but the next one must finish it. */
static bool calibrate(kr_context *context, const kr_spec *spec, kr_setup *setup, bool must_finish) {
  context->watched = setup->checkpoint && !must_finish ? context : nullptr;
  context->deadline = kr_checkpoint_deadline(setup->checkpoint);
  setup->model->calibration = kr_calibrate(context, setup->model, spec);
  context->watched = nullptr;
  if (context->status != KR_STOPPED)
    return setup->model->calibration != nullptr;
  kr_recover(context);
  return kr_checkpoint_stop(context, setup->checkpoint);
}

static bool train(kr_context *context, const kr_data *data, const kr_spec *spec, kr_setup *setup) {
  if (!kr_set_up(context, data, spec, true, setup) ||
      (spec->options.variance && !kr_has_variance(context, setup->model)) ||
      !kr_job_study(context, &setup->system, false, &setup->job))
    return false;
  kr_strategy planned = kr_choose_strategy(&setup->job, 0);
  attach_checkpoint(setup);
  if (!kr_resume_strategy(context, &setup->system, &setup->job, &planned))
    return false;
  kr_strategy used = planned;
  if (!planned.fits)
    return kr_refuse(context, &setup->job, 0);
  if (!setup->spec.fit && kr_forces_find(data) >= 0)
    note_fit(context, setup->model);
  if (kr_kind_of(setup->model)->warn_of_lacks)
    kr_kind_of(setup->model)->warn_of_lacks(context, setup->model);
  if (setup->checkpoint && !setup->system.checkpoint)
    kr_note(context, "%s saves its settings, but cannot stop and go on while it fits",
            kr_solver_name(planned.solver));
  announce(context, setup, planned);
  const char *fitted = describe_fit(setup->model);
  kr_outcome outcome;
  if (!setup->system.checkpoint && !kr_checkpoint_save(context, setup->checkpoint))
    return false;
  /* Afterwards, a model of nystrom has only its centres. */
  bool has_centers = setup->model->form->has_centers;
  setup->held_out = has_centers ? estimate_by_subsets(context, data, setup) : nullptr;
  double start = kr_now();
  if (context->status || !fit(context, data, spec, setup, &used, &outcome))
    return false;
  double seconds = kr_now() - start;
  if (has_centers)
    correct_for_centers(context, data, setup, setup->held_out);
  else
    setup->held_out = estimate_by_subsets(context, data, setup);
  if (!kr_agree(context))
    return false;
  warn_if_useless(context, setup->held_out);
  if (outcome.residual > 1e-3 && !setup->model->form->approximation)
    kr_warn(context, "rounding leaves a relative residual of %.2g; a larger lambda would be safer",
            outcome.residual);
  /* One text for all ranks, since they write it together. */
  setup->model->history =
      context->rank ? nullptr : history(context, data, spec, setup, fitted, used, outcome);
  if (!kr_broadcast_json(context, &setup->model->history, 0))
    return false;
  kr_report_all(context, kr_model_summary(setup->model));
  report_cost(context, planned, outcome, seconds);
  json_t *trace = json_array();
  for (int64_t i = 0; i < kr_min(outcome.iterations, KR_TRACED_ITERATIONS); i++)
    json_array_append_new(trace, outcome.trace[i] > 0 ? json_real(outcome.trace[i]) : json_null());
  kr_report(context, "convergence", trace);
  return !spec->options.variance || calibrate(context, spec, setup, outcome.was_saved);
}

kr_status kr_train(kr_context *context, const kr_data *data, const kr_options *options,
                   kr_model **model) {
  kr_spec parsed, *spec = &parsed;
  kr_setup setup = {.may_approximate = true};
  *model = nullptr;
  if (!kr_begin_job(context, options, spec))
    return context->status;
  if (kr_checkpoint_open(context, "train", data, &spec->options, &setup.checkpoint) &&
      train(context, data, spec, &setup)) {
    kr_report_all(context, kr_checkpoint_summary(setup.checkpoint));
    *model = setup.model;
    setup.model = nullptr;
  }
  kr_setup_release(&setup);
  kr_checkpoint_close(setup.checkpoint);
  return context->status;
}
