#include "commands/setup.h"

#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/states.h"
#include "model/labels.h"
#include "study/definite.h"
#include "tune/consistency.h"
#include "tune/tune.h"

#include <stdio.h>
#include <string.h>

/* Where the samples are too few to validate on. */
constexpr double FALLBACK_LAMBDA = 1e-8;

bool kr_check_grid(kr_context *context, const kr_job *job) {
  return !job->asked.grid_rows || job->ranks % job->asked.grid_rows == 0 ||
         kr_fail(context, KR_ERROR_ARGUMENT, "--grid-rows %d does not divide the %d ranks",
                 job->asked.grid_rows, job->ranks);
}

static void drop_model(kr_setup *setup) {
  kr_model_destroy(&setup->model);
  kr_pool_release(&setup->targets.pool);
}

static bool start_job(kr_context *context, const kr_spec *spec, kr_setup *setup) {
  const kr_model *model = setup->model;
  return kr_job_start(context, &spec->solving, model->records.total, model->rows.count,
                      kr_model_label_count(model), model->op->cost, &setup->job);
}

static bool prepare(kr_context *context, const kr_data *data, const kr_spec *spec,
                    const json_t *labels, kr_setup *setup) {
  kr_settings settings = setup->settings;
  settings.kernel.sigma = settings.kernel.sigma != 0 ? settings.kernel.sigma : 1;
  drop_model(setup);
  return kr_model_prepare(context, data, spec, labels, settings, &setup->model, &setup->targets);
}

/* Whether the checkpoint had the settings of a solve. */
static bool resume_settings(kr_context *context, kr_setup *setup) {
  json_t *state = kr_checkpoint_find(context, setup->checkpoint, KR_SAVED_SETTINGS, nullptr);
  kr_settings saved = {.virial_order = setup->settings.virial_order};
  const char *representation, *kernel;
  int standardize;
  bool found =
      state &&
      json_unpack(state, "{ss sb ss sF sF s?F}", "representation", &representation, "standardize",
                  &standardize, "kernel", &kernel, "sigma", &saved.kernel.sigma, "lambda",
                  &saved.lambda, "energy_row_weight", &saved.energy_row_weight) == 0 &&
      (saved.kernel.function = kr_function_find(context, kernel));
  if (found) {
    snprintf(saved.representation, sizeof saved.representation, "%s", representation);
    saved.standardize = standardize;
    setup->settings = saved;
  }
  json_decref(state);
  return found;
}

static bool choose_settings(kr_context *context, const kr_data *data, const kr_spec *spec,
                            const json_t *labels, const kr_candidates *candidates,
                            kr_setup *setup) {
  kr_settings first = setup->settings, *final = &setup->settings;
  kr_tuning tuning = {data, spec, setup->model, &setup->targets, &setup->job, setup->checkpoint};
  if (!resume_settings(context, setup) &&
      (context->status || !kr_tune(context, &tuning, candidates, final, &setup->tuned_samples)))
    return false;
  bool same_records = strcmp(first.representation, final->representation) == 0 &&
                      first.standardize == final->standardize &&
                      first.kernel.function->metric == final->kernel.function->metric &&
                      first.energy_row_weight == final->energy_row_weight;
  if ((!same_records && !prepare(context, data, spec, labels, setup)) ||
      (final->kernel.sigma == 0 &&
       !kr_typical_distance(context, setup->model, &final->kernel.sigma)))
    return false;
  if (final->lambda == 0)
    final->lambda = FALLBACK_LAMBDA;
  return kr_model_set_kernel(context, setup->model, final->kernel);
}

static json_t *list_chosen(const kr_spec *spec, const kr_settings *first,
                           const kr_settings *choice) {
  const struct {
    const char *name;
    bool chosen;
  } settings[] = {{"representation", !spec->options.representation &&
                                         strcmp(choice->representation, "features") != 0},
                  {"standardize", choice->standardize && !spec->options.standardize},
                  {"kernel", !spec->options.kernel},
                  {"sigma", first->kernel.sigma == 0},
                  {"lambda", first->lambda == 0}};
  json_t *names = json_array();
  for (int i = 0; i < KR_COUNT(settings); i++)
    if (settings[i].chosen)
      json_array_append_new(names, json_string(settings[i].name));
  return names;
}

/* Fails unless it would, were the matrix of the easiest kind. */
static bool could_fit(kr_context *context, const kr_job *job) {
  return kr_check_grid(context, job) &&
         (kr_choose_strategy(job, 0).fits || kr_refuse(context, job, 0));
}

static bool prepare_first(kr_context *context, const kr_data *data, const json_t *labels,
                          kr_candidates *candidates, kr_setup *setup) {
  *candidates = (kr_candidates){};
  bool ok = kr_list_candidates(context, data, &setup->spec, candidates);
  setup->settings = candidates->all[0];
  return ok && prepare(context, data, &setup->spec, labels, setup);
}

/* A label such as U0 is an energy if the file's forces are its gradient. */
static bool proves_energy(kr_context *context, const kr_data *data, const kr_spec *spec,
                          const kr_model *model) {
  const char *label = kr_name_at(model->labels, 0);
  int64_t forces = kr_forces_find(data);
  return !spec->fit && forces >= 0 && !kr_is_energy_name(label) &&
         kr_model_label_count(model) == 1 && model->encoder.representation.is_smooth &&
         !strstr(model->encoder.representation.name, "mean=1") &&
         model->encoder.metric != KR_MANHATTAN && !model->has_key_baseline &&
         !model->form->lacks_forces && !kr_belongs_elsewhere(data, label, forces) &&
         kr_forces_match_label(context, data, spec, model);
}

static bool check_data(kr_context *context, const kr_data *data, const json_t *labels,
                       kr_candidates *candidates, kr_setup *setup) {
  const kr_spec *spec = &setup->spec;
  const kr_model *model = setup->model;
  kr_tensor_order *order = &setup->settings.virial_order;
  if (!kr_check_symmetry(context, model, data->schema.source, spec->options.limit != 0) ||
      !kr_warn_of_omissions(context, data, labels, model->fits_forces, model->fits_virial) ||
      !kr_check_forces(context, data, spec, model) ||
      !kr_check_virials(context, data, spec, model, order))
    return false;
  for (int i = 0; i < candidates->count; i++)
    candidates->all[i].virial_order = *order;
  return memcmp(order, &model->virial_order, sizeof *order) == 0 ||
         prepare(context, data, spec, labels, setup);
}

bool kr_set_up(kr_context *context, const kr_data *data, const kr_spec *spec, bool for_here,
               kr_setup *setup) {
  setup->spec = *spec;
  spec = &setup->spec;
  kr_solver solver = spec->solving.solver;
  if (kr_is_approximate(solver) && !setup->may_approximate)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "the solver %s is for train and plan; this takes the exact ones",
                   spec->options.solver);
  if (spec->options.method && setup->may_approximate && solver != KR_LOCAL)
    return kr_fail(context, KR_ERROR_ARGUMENT, "--method is for --solver local");
  json_t *labels = kr_training_labels(context, data, spec);
  json_t *states = labels && data->schema.has_structures
                       ? kr_list_states(context, data, labels, &spec->options)
                       : nullptr;
  kr_candidates candidates = {};
  bool ok = labels && !context->status && prepare_first(context, data, labels, &candidates, setup);
  if (ok && proves_energy(context, data, spec, setup->model)) {
    kr_note(context, "the forces are the gradient of '%s', so that is an energy",
            kr_name_at(labels, 0));
    bool has_virial =
        kr_virial_find(data) >= 0 && setup->model->encoder.representation.composition.periodic;
    setup->spec.fit = KR_FIT_ENERGY | KR_FIT_FORCES | (has_virial ? KR_FIT_VIRIAL : 0);
    setup->spec.options.fit = "energy,forces"; /* for data/extensive.h, which reads the options */
    ok = prepare_first(context, data, labels, &candidates, setup);
  }
  ok = ok && !context->status && start_job(context, spec, setup) &&
       (!for_here || could_fit(context, &setup->job));
  if (ok && for_here && kr_kind_of(setup->model)->note_long_job)
    kr_kind_of(setup->model)->note_long_job(context, setup->model, &setup->job);
  ok = ok && check_data(context, data, labels, &candidates, setup) &&
       choose_settings(context, data, spec, labels, &candidates, setup) &&
       start_job(context, spec, setup);
  if (ok)
    setup->model->states = json_incref(states);
  json_decref(states);
  json_decref(labels);
  if (!ok)
    return false;
  snprintf(setup->settings.representation, sizeof setup->settings.representation, "%s",
           setup->model->encoder.representation.name);
  setup->chosen = list_chosen(spec, &candidates.all[0], &setup->settings);
  setup->system.seed = (uint64_t)spec->options.seed;
  kr_setup_set_lambda(setup, setup->settings.lambda);
  return true;
}

void kr_setup_set_lambda(kr_setup *setup, double lambda) {
  setup->settings.lambda = lambda;
  setup->system = kr_model_system(setup->model, &setup->targets, lambda, setup->system.seed);
}

json_t *kr_settings_to_json(const kr_settings *settings) {
  return json_pack("{ss sb ss sf sf so*}", "representation", settings->representation,
                   "standardize", settings->standardize, "kernel", settings->kernel.function->name,
                   "sigma", settings->kernel.sigma, "lambda", settings->lambda, "energy_row_weight",
                   settings->energy_row_weight != 0 ? json_real(settings->energy_row_weight)
                                                    : nullptr);
}

void kr_announce_settings(kr_context *context, const kr_setup *setup) {
  const kr_settings *settings = &setup->settings;
  if (json_array_size(setup->chosen))
    kr_note(context, "chose --representation %s%s --kernel %s --sigma %.6g --lambda %.3g",
            settings->representation, settings->standardize ? " --standardize" : "",
            settings->kernel.function->name, settings->kernel.sigma, settings->lambda);
  kr_report(context, "samples", json_integer(setup->job.samples));
  kr_report_all(context, kr_settings_to_json(settings));
}

void kr_setup_release(kr_setup *setup) {
  drop_model(setup);
  json_decref(setup->chosen);
  json_decref(setup->held_out);
}
