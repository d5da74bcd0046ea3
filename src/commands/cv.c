/* `cv`: predictions for samples left out, their errors, and the likeliest wrong labels. */
#include "base/comm.h"
#include "commands/setup.h"
#include "data/names.h"
#include "data/schema.h"
#include "model/score.h"
#include "study/copies.h"

#include <math.h>
#include <strings.h>

enum { DEFAULT_SUSPECTS = 10 };

typedef struct {
  kr_setup setup;
  kr_folds folds;
  kr_holdout holdout;
  kr_predictions *predictions;
  double *surprises;
  int64_t *surprising; /* the label of each */
  kr_pool pool;
} validation;

static bool fill_values(kr_context *context, validation *self) {
  kr_predictions *predictions = self->predictions;
  const kr_model *model = predictions->model;
  int64_t samples = model->records.total, labels = kr_model_label_count(model);
  double *truth = KR_TAKE(context, &self->pool, double, samples);
  double *folds = kr_add_extra(context, predictions, "fold", 1);
  double *residuals = kr_add_extra(context, predictions, "residual", labels);
  predictions->values = KR_TAKE(context, &predictions->pool, double, samples *labels);
  for (int64_t label = 0; label < labels; label++) {
    if (!kr_agree(context) ||
        !kr_true_labels(context, predictions, label, kr_fits_gradients(model), truth))
      return false;
    for (int64_t i = 0; i < samples; i++) {
      int64_t row = kr_first_row(model->rows, i), id = model->ids[i], at = id * labels + label;
      residuals[at] = self->setup.targets.components[row] != 0
                          ? NAN
                          : self->holdout.residuals[row + label * model->rows.count];
      predictions->values[at] = truth[id] - residuals[at];
      folds[id] = (double)self->folds.fold_of[id];
    }
  }
  return true;
}

/* Samples with forces keep the order of the data. */
static bool fill_forces(kr_context *context, validation *self) {
  kr_predictions *predictions = self->predictions;
  const kr_model *model = predictions->model;
  const kr_data *data = predictions->data;
  const kr_targets *targets = &self->setup.targets;
  int64_t samples = data->samples.total;
  const int64_t *starts = predictions->atom_starts =
      kr_data_atom_starts(context, &predictions->pool, data);
  if (!starts)
    return false;
  predictions->forces = KR_TAKE(context, &predictions->pool, double, 3 * starts[samples]);
  double *rows = KR_TAKE(context, &self->pool, double, model->rows.count);
  double *virials = KR_TAKE(context, &self->pool, double, 9 * samples);
  for (int64_t row = 0; !context->status && row < model->rows.count; row++)
    rows[row] = (targets->values[row] - self->holdout.residuals[row]) *
                (targets->components[row] > 0 ? data->schema.length_in_angstrom : 1);
  for (int64_t i = 0, sample = data->samples.first;
       !context->status && i < data->samples.local.count; i++, sample++) {
    int64_t first = model->rows.starts[sample];
    first += targets->components[first] == 0;
    for (int64_t k = 3 * starts[sample]; k < 3 * starts[sample + 1]; k++)
      predictions->forces[k] = NAN;
    for (int k = 0; k < 9; k++)
      virials[9 * sample + k] = NAN;
    if (first < model->rows.starts[sample + 1])
      kr_kind_of(model)->forces_from_rows(context, model, data, i, rows + first,
                                          predictions->forces + 3 * starts[sample],
                                          virials + 9 * sample);
  }
  if (!kr_agree(context))
    return false;
  kr_sum(context, predictions->forces, 3 * starts[samples]);
  return !model->fits_virial || kr_add_stresses(context, predictions, virials);
}

/* A residual over what its row's variance leads one to expect, or else as its weight has it. */
static double standardized(const validation *self, int64_t row, int64_t label, bool by_variance) {
  double residual = fabs(self->holdout.residuals[row + label * self->holdout.job.rows]);
  const kr_targets *targets = &self->setup.targets;
  double weight = targets->weights[row];
  if (targets->omitted && targets->omitted[row + label * self->holdout.job.rows] != 0)
    return residual; /* an outlier has no weight, and is the first suspect */
  return residual * sqrt(by_variance && weight > 0 ? 1 / self->holdout.variances[row] : weight);
}

/* The largest standardized residual of each sample, in robust standard deviations. */
static bool fill_surprises(kr_context *context, validation *self) {
  const kr_model *model = self->predictions->model;
  bool by_variance = !self->holdout.by_fold.refitted;
  double *sizes = KR_TAKE(context, &self->pool, double, model->rows.count);
  int64_t *order = KR_TAKE(context, &self->pool, int64_t, model->rows.count);
  self->surprising = KR_TAKE(context, &self->pool, int64_t, model->records.total);
  self->surprises = kr_add_extra(context, self->predictions, "surprise", 1);
  if (!kr_agree(context))
    return false;
  for (int64_t label = 0; label < kr_model_label_count(model); label++) {
    int64_t count = 0;
    for (int64_t row = 0; row < model->rows.count; row++)
      count += (sizes[count] = standardized(self, row, label, by_variance)) > 0;
    kr_order_by_key(order, count, sizes);
    double deviation = count ? sizes[order[count / 2]] / 0.6745 : 1;
    for (int64_t i = 0; i < model->records.total; i++)
      for (int64_t row = kr_first_row(model->rows, i); row < kr_first_row(model->rows, i + 1);
           row++) {
        double surprise = standardized(self, row, label, by_variance) / deviation;
        if (surprise > self->surprises[model->ids[i]]) {
          self->surprises[model->ids[i]] = surprise;
          self->surprising[model->ids[i]] = label;
        }
      }
  }
  return true;
}

static bool report_suspects(kr_context *context, validation *self, int64_t wanted) {
  const kr_predictions *predictions = self->predictions;
  const kr_data *data = predictions->data;
  int64_t samples = data->samples.total, labels;
  const double *residuals = kr_predictions_extra(predictions, "residual", &labels);
  double *keys = KR_TAKE(context, &self->pool, double, samples),
         *places = KR_TAKE(context, &self->pool, double, samples);
  int64_t *order = KR_TAKE(context, &self->pool, int64_t, samples);
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0; i < data->samples.local.count; i++)
    places[data->samples.first + i] = (double)kr_data_sample(data, i).place;
  kr_sum(context, places, samples);
  for (int64_t i = 0; i < samples; i++)
    keys[i] = -self->surprises[i];
  kr_order_by_key(order, samples, keys);
  json_t *list = json_array();
  for (const int64_t *at = order; at < order + kr_min(wanted, samples) && keys[*at] < 0; at++) {
    int64_t label = self->surprising[*at], place = *at * labels + label;
    kr_location where = kr_locate(&data->schema, (int64_t)places[*at]);
    json_array_append_new(
        list,
        json_pack("{sI ss* sI ss* so? so? sf}", "index", (json_int_t)*at, "file",
                  data->schema.parts ? where.source : nullptr, where.word, (json_int_t)where.place,
                  "label", labels > 1 ? kr_name_at(predictions->model->labels, label) : nullptr,
                  "prediction", json_real(predictions->values[place]), "residual",
                  json_real(residuals[place]), "surprise", -keys[*at]));
  }
  kr_report(context, "suspects", list);
  return true;
}

/* Unless the user has said what leaves together. */
static bool keep_copies_together(kr_context *context, const kr_data *data, const kr_spec *spec,
                                 validation *self) {
  if (spec->options.group || (spec->options.folds && strcasecmp(spec->options.folds, "loo") == 0))
    return true;
  int64_t *first_copy = KR_TAKE(context, &self->pool, int64_t, data->samples.total), copies = 0;
  if (!kr_agree(context) || !kr_find_copies(context, self->setup.model, first_copy))
    return false;
  for (int64_t i = 0; i < data->samples.total; i++)
    copies += first_copy[i] != i;
  if (copies)
    kr_note(context, "%ld samples repeat others, exactly or nearly, and leave with them",
            (long)copies);
  return !copies || kr_assign_folds(context, &self->pool, data, spec, first_copy, &self->folds);
}

static bool validate(kr_context *context, const kr_data *data, const kr_spec *spec,
                     validation *self) {
  kr_setup *setup = &self->setup;
  if (!kr_assign_folds(context, &self->pool, data, spec, nullptr, &self->folds) ||
      !kr_set_up(context, data, spec, true, setup))
    return false;
  kr_announce_settings(context, setup);
  if (!keep_copies_together(context, data, spec, self))
    return false;
  if (!kr_holdout_start(context, setup->model, &setup->targets, data, &self->folds, &setup->job,
                        setup->system.seed, &self->holdout))
    return false;
  const kr_fold_order *by_fold = &self->holdout.by_fold;
  int64_t judged = data->samples.total - by_fold->sample_starts[0];
  if (!by_fold->exact)
    kr_note(context,
            "the factor does not fit in memory, so %ld samples leave together and stand for all "
            "the folds",
            (long)judged);
  if (!kr_holdout_run(context, &self->holdout, setup->settings.lambda))
    return false;
  const double *omitted = setup->targets.omitted;
  for (int64_t i = 0; omitted && i < self->holdout.job.rows * self->holdout.job.labels; i++)
    self->holdout.residuals[i] += omitted[i];
  self->predictions = kr_allocate(context, 1, sizeof *self->predictions);
  if (!kr_agree(context))
    return false;
  kr_model *model = setup->model;
  *self->predictions =
      (kr_predictions){.model = model,
                       .data = data,
                       .energy_unit = model->learns_energy ? model->energy_unit : nullptr,
                       .own_model = model};
  setup->model = nullptr;
  if (!fill_values(context, self) || (kr_fits_gradients(model) && !fill_forces(context, self)) ||
      !fill_surprises(context, self))
    return false;
  kr_report_all(context, json_pack("{sI sb sI ss* so*}", "folds", (json_int_t)self->folds.count,
                                   "exact", by_fold->exact, "judged", (json_int_t)judged,
                                   "energy_unit", self->predictions->energy_unit, "log_likelihood",
                                   json_real(self->holdout.log_likelihood)));
  kr_report_all(context, kr_score(context, self->predictions, &spec->options, true));
  return !context->status &&
         report_suspects(context, self,
                         spec->options.top > 0 ? spec->options.top : DEFAULT_SUSPECTS);
}

kr_status kr_cross_validate(kr_context *context, const kr_data *data, const kr_options *options,
                            kr_predictions **predictions) {
  kr_spec parsed, *spec = &parsed;
  validation self = {};
  if (!kr_begin_job(context, options, spec) || !validate(context, data, spec, &self))
    kr_predictions_destroy(&self.predictions);
  *predictions = self.predictions;
  kr_holdout_release(&self.holdout);
  kr_setup_release(&self.setup);
  kr_pool_release(&self.pool);
  return context->status;
}
