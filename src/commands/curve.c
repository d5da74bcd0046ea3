/* `curve`: the error against the number of samples, and against how densely they lie. */
#include "base/lists.h"
#include "commands/setup.h"
#include "model/score.h"
#include "neighbors/nearest.h"
#include "study/nested.h"

#include <math.h>

enum { DEFAULT_SIZES = 7, FEWEST_SAMPLES = 10, MOST_HELD_OUT = 5000 };

typedef struct {
  const kr_data *test, *pool;
  kr_data *held_out;
  int count;
  int64_t sizes[KR_MOST_STEPS];
  kr_setup setup;
  kr_nest nest;
  kr_sharded probes; /* the points whose distances count */
  double *distances;
  json_t *points;
  kr_pool memory;
} curve;

static bool choose_sizes(kr_context *context, const kr_spec *spec, int64_t most, curve *self) {
  double sizes[KR_MOST_STEPS];
  int count = spec->options.sizes
                  ? kr_parse_series(context, "sizes", spec->options.sizes, KR_MOST_STEPS, sizes)
                  : DEFAULT_SIZES;
  for (int i = 0; i < count; i++) {
    double size = round(spec->options.sizes ? sizes[i] : ldexp((double)most, i + 1 - count));
    if (spec->options.sizes && (size < 1 || size > (double)most))
      return kr_fail(context, KR_ERROR_ARGUMENT,
                     "--sizes must be from 1 to %ld, the samples that there are to train on",
                     (long)most);
    if ((spec->options.sizes || size >= FEWEST_SAMPLES || i + 2 >= count) &&
        size > (double)(self->count ? self->sizes[self->count - 1] : 0))
      self->sizes[self->count++] = (int64_t)size;
  }
  return count > 0;
}

static bool add_fill_distance(kr_context *context, const curve *self, const kr_model *model,
                              json_t *point) {
  kr_operator *op = kr_model_distances(context, model);
  bool ok = op && kr_least_distances(context, op, &self->probes, kr_value_rows(&model->records),
                                     self->distances);
  double largest = 0;
  for (int64_t i = 0; ok && i < self->probes.total; i++)
    largest = fmax(largest, self->distances[i]);
  json_object_set_new(point, "fill_distance", json_real(largest));
  kr_free(op);
  return ok;
}

static bool add_point(kr_context *context, const kr_spec *spec, curve *self, int64_t size) {
  kr_model *model = nullptr;
  kr_predictions *predictions = nullptr;
  kr_options scoring = spec->options;
  scoring.skip_forces = true;
  scoring.energy_unit = self->setup.model->learns_energy ? self->setup.model->energy_unit : nullptr;
  json_t *point = json_pack("{sI}", "samples", (json_int_t)size), *errors = nullptr;
  if (kr_nest_fit(context, &self->nest, size, nullptr, &model) &&
      (!self->probes.total || add_fill_distance(context, self, model, point)) &&
      kr_make_predictions(context, model, self->test, &scoring, &predictions))
    errors = kr_score(context, predictions, &scoring, false);
  json_object_del(errors, "errors");
  json_object_update_new(point, errors);
  json_array_append_new(self->points, point);
  kr_predictions_destroy(&predictions);
  kr_model_destroy(&model);
  return context->status == KR_OK;
}

/* log error = log a - slope x, by least squares, with x the logarithm of the samples or one over
 * the fill distance. False unless two values of x differ. */
static bool fit_law(const json_t *points, const char *error, bool of_samples, double *a,
                    double *slope) {
  double count = 0, x_mean = 0, y_mean = 0, xx = 0, xy = 0;
  for (size_t i = 0; i < json_array_size(points); i++) {
    const json_t *point = json_array_get(points, i);
    double given =
        json_number_value(json_object_get(point, of_samples ? "samples" : "fill_distance"));
    double x = of_samples ? log(given) : 1 / given,
           y = log(json_number_value(json_object_get(point, error)));
    if (!isfinite(x + y))
      continue;
    double step = x - x_mean;
    x_mean += step / ++count;
    y_mean += (y - y_mean) / count;
    xx += step * (x - x_mean);
    xy += step * (y - y_mean);
  }
  *slope = -xy / xx;
  *a = exp(y_mean + *slope * x_mean);
  return xx > 0 && isfinite(*a);
}

static void report_laws(kr_context *context, const kr_spec *spec, const curve *self) {
  const json_t *first = json_array_get(self->points, 0);
  const char *error = json_object_get(first, "force_mae") &&
                              (self->setup.model->fits_forces || !json_object_get(first, "mae"))
                          ? "force_mae"
                          : "mae";
  double a, slope;
  kr_report_all(context, json_pack("{sI ss* sO ss}", "test_samples",
                                   (json_int_t)self->test->samples.total, "energy_unit",
                                   self->setup.model->learns_energy ? self->setup.model->energy_unit
                                                                    : nullptr,
                                   "curve", self->points, "curve_error", error));
  if (fit_law(self->points, error, false, &a, &slope))
    kr_report(context, "exponential_law", json_pack("{sf sf}", "a", a, "c", slope));
  bool fitted = fit_law(self->points, error, true, &a, &slope);
  if (fitted)
    kr_report(context, "power_law", json_pack("{sf sf}", "a", a, "b", slope));
  if (spec->options.target_error == 0)
    return;
  double needed =
      fitted && slope > 0 ? ceil(pow(a / spec->options.target_error, 1 / slope)) : INFINITY;
  kr_report_all(context,
                json_pack("{sf so?}", "target_error", spec->options.target_error, "samples_needed",
                          needed < 1e15 ? json_integer((json_int_t)needed) : nullptr));
}

static bool run(kr_context *context, const kr_data *data, const kr_spec *spec, curve *self) {
  int64_t samples = data->samples.total,
          most = samples - (self->test ? 0 : kr_min(MOST_HELD_OUT, kr_divide_up(samples, 5)));
  int64_t *order = KR_TAKE(context, &self->memory, int64_t, samples);
  double *keys = KR_TAKE(context, &self->memory, double, samples);
  if (most < 2)
    kr_fail(context, KR_ERROR_INPUT, "%s has too few samples for a learning curve",
            data->schema.source);
  if (!kr_agree(context) || !choose_sizes(context, spec, most, self) ||
      !kr_set_up(context, data, spec, false, &self->setup))
    return false;
  kr_announce_settings(context, &self->setup);
  kr_shuffle((uint64_t)spec->options.seed, samples, keys, order);
  if (!self->test && !kr_data_select(context, data, order + most, samples - most, &self->held_out))
    return false;
  self->test = self->test ? self->test : self->held_out;
  const kr_data *pool = self->pool ? self->pool : self->test;
  const kr_model *parent = self->setup.model;
  self->distances = KR_TAKE(context, &self->memory, double, pool->samples.total);
  self->nest = (kr_nest){.parent = parent,
                         .data = data,
                         .spec = spec,
                         .lambda = self->setup.settings.lambda,
                         .job = self->setup.job,
                         .order = order};
  bool ok = kr_agree(context) &&
            (!kr_has_distances(parent) || kr_encode(context, parent, pool, &self->probes)) &&
            kr_job_study(context, &self->setup.system, false, &self->nest.job) &&
            kr_nest_start(context, &self->nest, self->sizes, self->count);
  for (int i = 0; ok && i < self->count; i++)
    ok = add_point(context, spec, self, self->sizes[i]);
  if (ok)
    report_laws(context, spec, self);
  return ok;
}

kr_status kr_learning_curve(kr_context *context, const kr_data *data, const kr_data *test,
                            const kr_data *pool, const kr_options *options) {
  kr_spec parsed, *spec = &parsed;
  curve self = {.test = test, .pool = pool, .points = json_array()};
  if (kr_begin_job(context, options, spec))
    run(context, data, spec, &self);
  json_decref(self.points);
  kr_sharded_release(&self.probes);
  kr_nest_release(&self.nest);
  kr_setup_release(&self.setup);
  kr_data_destroy(&self.held_out);
  kr_pool_release(&self.memory);
  return context->status;
}
