/* `ablate`: the model as it would be without some samples or features. */
#include "base/lists.h"
#include "commands/setup.h"
#include "data/columns.h"
#include "data/names.h"
#include "model/file.h"
#include "model/score.h"
#include "study/nested.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct {
  bool *dropped, *muted; /* no feature is muted if that is NULL */
  int64_t kept, *order;
  kr_setup setup;
  kr_nest nest;
  kr_model *whole;
  kr_predictions *before;
  kr_pool pool;
} ablation;

/* Puts the samples that stay first in the order. */
static bool drop_samples(kr_context *context, const kr_data *data, const kr_spec *spec,
                         ablation *self) {
  int64_t samples = data->samples.total;
  kr_word item;
  self->dropped = KR_TAKE(context, &self->pool, bool, samples);
  self->order = KR_TAKE(context, &self->pool, int64_t, samples);
  bool ok = kr_agree(context);
  for (int i = 0; i < spec->options.drop_samples.count; i++)
    for (const char *rest = spec->options.drop_samples.names[i]; ok && kr_next_item(&rest, &item);)
      ok = kr_mark_range(context, "drop-samples", item.text, samples, self->dropped);
  for (int i = 0; ok && i < spec->options.drop_groups.count; i++)
    ok = kr_mark_group(context, data, spec->options.drop_groups.names[i], self->dropped);
  for (int64_t i = 0; ok && i < samples; i++)
    self->kept += !self->dropped[i];
  for (int64_t i = 0, next[] = {0, self->kept}; ok && i < samples; i++)
    self->order[next[self->dropped[i]]++] = i;
  return ok &&
         (self->kept || kr_fail(context, KR_ERROR_ARGUMENT, "that would drop all the samples of %s",
                                data->schema.source));
}

static bool mute(kr_context *context, const kr_representation *representation, const char *item,
                 bool *muted) {
  for (int exactly = 1; exactly >= 0; exactly--)
    for (int64_t j = 0; j < kr_name_count(representation->columns); j++)
      if ((exactly ? strcmp : strcasecmp)(kr_name_at(representation->columns, j), item) == 0)
        return muted[j] = true;
  if (representation->columns && !strchr("0123456789", *item))
    return kr_fail(context, KR_ERROR_ARGUMENT, "there is no feature '%s'; the features are: %s",
                   item, kr_format_names(representation->columns).text);
  return kr_mark_range(context, "drop-features", item, representation->width, muted);
}

static bool mute_features(kr_context *context, const kr_spec *spec, ablation *self) {
  const kr_encoder *encoder = &self->setup.model->encoder;
  kr_word item;
  if (encoder->metric == KR_PRECOMPUTED)
    return kr_fail(context, KR_ERROR_ARGUMENT, "a precomputed kernel has no features to drop");
  self->muted = KR_TAKE(context, &self->pool, bool, encoder->representation.width);
  bool ok = kr_agree(context);
  for (int i = 0; i < spec->options.drop_features.count; i++)
    for (const char *rest = spec->options.drop_features.names[i]; ok && kr_next_item(&rest, &item);)
      ok = mute(context, &encoder->representation, item.text, self->muted);
  return ok;
}

static bool has_labels(const kr_predictions *predictions) {
  bool found = true;
  for (int64_t label = 0; label < kr_model_label_count(predictions->model); label++)
    found &= kr_column_find(predictions->data, kr_name_at(predictions->model->labels, label)) >= 0;
  return found || kr_compared_forces(predictions);
}

static bool compare(kr_context *context, const kr_spec *spec, bool has_energies,
                    const kr_predictions *before, kr_predictions *after) {
  int64_t labels = kr_model_label_count(after->model), samples = after->data->samples.total;
  double *earlier = kr_add_extra(context, after, "before", labels),
         *changes = kr_add_extra(context, after, "change", labels);
  kr_error_sums sums = {}, forces = {};
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0; i < samples * labels; i++) {
    earlier[i] = before->values[i];
    changes[i] = has_energies ? after->values[i] - earlier[i] : NAN;
    kr_add_error(&sums, i % labels ? NAN : changes[i]);
  }
  for (int64_t i = 0; after->forces && i < 3 * after->atom_starts[samples]; i++)
    kr_add_error(&forces, after->forces[i] - before->forces[i]);
  kr_report_all(context, json_pack("{sI ss*}", "test_samples", (json_int_t)samples, "energy_unit",
                                   after->energy_unit));
  if (sums.count > 0)
    kr_report_all(context, json_pack("{sf sf}", "mean_change", sums.absolute / sums.count,
                                     "max_change", sums.largest));
  if (forces.count > 0)
    kr_report_all(context, json_pack("{sf sf}", "force_mean_change", forces.absolute / forces.count,
                                     "force_max_change", forces.largest));
  json_t *errors = has_labels(after) ? kr_score(context, before, &spec->options, false) : nullptr;
  if (errors) {
    json_object_del(errors, "errors");
    kr_report(context, "before", errors);
    kr_report_all(context, kr_score(context, after, &spec->options, true));
  }
  return context->status == KR_OK;
}

static bool fit_both(kr_context *context, const kr_data *data, const kr_spec *spec, ablation *self,
                     kr_model **model) {
  kr_setup *setup = &self->setup;
  int64_t sizes[] = {data->samples.total, self->kept};
  self->nest = (kr_nest){.parent = setup->model,
                         .data = data,
                         .spec = spec,
                         .lambda = setup->settings.lambda,
                         .job = setup->job,
                         .order = self->order};
  if (!kr_job_study(context, &setup->system, false, &self->nest.job) ||
      !kr_nest_start(context, &self->nest, sizes, self->muted ? 1 : 2) ||
      !kr_nest_fit(context, &self->nest, sizes[0], nullptr, &self->whole) ||
      !kr_nest_fit(context, &self->nest, sizes[1], self->muted, model))
    return false;
  int64_t muted = 0;
  for (int64_t j = 0; self->muted && j < setup->model->encoder.representation.width; j++)
    muted += (*model)->encoder.scale[j] == 0;
  (*model)->history =
      json_pack("{sf sb sI sI ss}", "lambda", setup->settings.lambda, "standardize",
                setup->settings.standardize, "dropped_samples", (json_int_t)(sizes[0] - sizes[1]),
                "dropped_features", (json_int_t)muted, "version", KR_VERSION);
  kr_report_all(context, kr_model_summary(*model));
  return true;
}

static bool ablate(kr_context *context, const kr_data *data, const kr_data *test,
                   const kr_spec *spec, ablation *self, kr_model **model, kr_predictions **after) {
  if (!drop_samples(context, data, spec, self))
    return false;
  int64_t dropped = data->samples.total - self->kept;
  if (!dropped && !spec->options.drop_features.count)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "say what to drop: --drop-samples, --drop-group or --drop-features");
  if (!dropped && !test)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "--drop-features needs --test, the samples to compare the models on");
  if (!kr_set_up(context, data, spec, true, &self->setup) ||
      (spec->options.drop_features.count && !mute_features(context, spec, self)))
    return false;
  kr_announce_settings(context, &self->setup);
  kr_data *own = nullptr;
  kr_options predicting = spec->options;
  predicting.energy_unit = nullptr;
  bool ok =
      fit_both(context, data, spec, self, model) &&
      (test || kr_data_select(context, data, self->order + self->kept, dropped, &own)) &&
      kr_make_predictions(context, self->whole, test ? test : own, &predicting, &self->before) &&
      kr_make_predictions(context, *model, test ? test : own, &predicting, after);
  if (!ok) {
    kr_data_destroy(&own);
    return false;
  }
  (*after)->own_data = own;
  double *indices = own ? kr_add_extra(context, *after, "index", 1) : nullptr;
  for (int64_t i = 0; indices && i < dropped; i++)
    indices[i] = (double)self->order[self->kept + i];
  /* Without any, the energy's constant is arbitrary. */
  bool has_energies =
      (*model)->fits_energy || kr_column_find(data, kr_name_at((*model)->labels, 0)) >= 0;
  return compare(context, spec, has_energies, self->before, *after);
}

kr_status kr_ablate(kr_context *context, const kr_data *data, const kr_data *test,
                    const kr_options *options, kr_model **model, kr_predictions **predictions) {
  kr_spec parsed, *spec = &parsed;
  ablation self = {};
  *model = nullptr;
  *predictions = nullptr;
  if (!kr_begin_job(context, options, spec) ||
      !ablate(context, data, test, spec, &self, model, predictions)) {
    kr_predictions_destroy(predictions);
    kr_model_destroy(model);
  }
  kr_predictions_destroy(&self.before);
  kr_model_destroy(&self.whole);
  kr_nest_release(&self.nest);
  kr_setup_release(&self.setup);
  kr_pool_release(&self.pool);
  return context->status;
}
