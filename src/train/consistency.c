#include "train/consistency.h"

#include "base/random.h"
#include "data/columns.h"
#include "model/labels.h"
#include "model/predict.h"
#include "solve/direct.h"

#include <math.h>

enum { FEWEST_SAMPLES = 20, MOST_SAMPLES = 600 };
/* Below this correlation the small model tells nothing; and it may be off by this factor, or by
 * more if it is poor and its samples are few. */
#define CLEAR_CORRELATION 0.3
#define SLACK 1.35

/* Sums over all components of the given forces g and the model's f. */
typedef struct {
  double gf, gg, ff;
} moments;

static bool fit_energies(kr_context *alone, const kr_data *data, const json_t *labels,
                         kr_model **model) {
  kr_options options = {.fit = "energy", .energy_unit = "eV"};
  kr_settings settings = {"inverse-distance", false, {kr_function_find(alone, "matern52"), 1}, 0};
  kr_targets targets = {0};
  bool ok = kr_model_prepare(alone, data, &options, labels, settings, model, &targets) &&
            kr_typical_distance(alone, *model, &settings.kernel.sigma);
  settings.kernel.sigma *= 3;
  if (ok && kr_model_set_kernel(alone, *model, settings.kernel)) {
    kr_system system = kr_model_system(*model, &targets, 1e-7, 0);
    kr_factor_and_solve(
        alone, &system,
        kr_triangle_plan(system.rows.count, kr_grid_make(1, 0, 1, 128), true, false),
        (*model)->coefficients, &(kr_outcome){0});
  }
  kr_pool_release(&targets.pool);
  return kr_agree(alone);
}

static moments compare(kr_context *alone, const kr_data *data, const kr_options *options,
                       const json_t *labels) {
  kr_model *model = NULL;
  kr_predictions predicted = {.data = data};
  moments sums = {0};
  double given[3 * KR_MOST_ATOMS];
  bool ok = fit_energies(alone, data, labels, &model);
  predicted.model = model;
  ok = ok && kr_predict_surface(alone, &(kr_options){0}, &predicted);
  for (int64_t i = 0; ok && i < data->samples.total; i++) {
    kr_sample sample = kr_data_sample(data, i);
    const double *forces = predicted.forces + 3 * sample.atom_count * i;
    if (!kr_read_forces(alone, data, &sample, kr_forces_find(data), options, given))
      continue;
    /* Each structure counts alike, lest one on a steep wall decide. */
    moments own = {0};
    for (int64_t k = 0; k < 3 * sample.atom_count; k++) {
      double force = forces[k] / data->schema.length_in_angstrom;
      own = (moments){own.gf + given[k] * force, own.gg + given[k] * given[k],
                      own.ff + force * force};
    }
    double size = sqrt(own.gg * own.ff);
    if (size > 0)
      sums = (moments){sums.gf + own.gf / size, sums.gg + own.gg / size, sums.ff + own.ff / size};
  }
  kr_pool_release(&predicted.pool);
  kr_model_destroy(&model);
  return sums;
}

static void judge(kr_context *context, const kr_data *data, int64_t samples, double scale,
                  moments sums) {
  double correlation = sums.gf / sqrt(sums.gg * sums.ff);
  if (!(fabs(correlation) > CLEAR_CORRELATION))
    return;
  /* With errors on both sides, the true ratio lies between the slopes of the two regressions. */
  double ratio = sqrt(sums.ff / sums.gg);
  double slack = SLACK + (1 - correlation * correlation) * 2 * FEWEST_SAMPLES / (double)samples;
  bool wrong_unit = ratio * fabs(correlation) > slack || ratio / fabs(correlation) < 1 / slack;
  if (wrong_unit)
    kr_fail(context, KR_ERROR_INPUT,
            "the forces in %s do not match its energies, so the units differ: --force-scale would "
            "have to be about %.3g. Give the exact factor (1.8897 from per bohr to per angstrom; "
            "negative for "
            "gradients), or the right --length-unit; --force-scale 1 takes them as they are",
            data->schema.source, scale * copysign(ratio, correlation));
  else if (correlation < 0)
    kr_fail(context, KR_ERROR_INPUT,
            "the forces in %s point uphill in energy, like gradients; use --force-scale %g",
            data->schema.source, -scale);
}

bool kr_check_forces(kr_context *context, const kr_data *data, const kr_options *options,
                     const json_t *labels, const double *energies) {
  int64_t *known = kr_allocate(context, data->samples.total, sizeof *known), total = 0;
  int64_t chosen[MOST_SAMPLES];
  for (int64_t i = 0; known && i < data->samples.total; i++)
    if (!isnan(energies[i]))
      known[total++] = i;
  int64_t count = kr_min(total, MOST_SAMPLES);
  kr_stratified_sample(0, total, count, chosen);
  for (int64_t i = 0; i < count; i++)
    chosen[i] = known[chosen[i]];
  kr_free(known);
  kr_data *subset = NULL;
  if (kr_agree(context) && count >= FEWEST_SAMPLES &&
      kr_data_replicate(context, data, chosen, count, &subset) && context->rank == 0) {
    kr_context alone =
        kr_context_alone(context); /* if the small model fails, the case is not clear */
    judge(context, data, count, options->force_scale != 0 ? options->force_scale : 1,
          compare(&alone, subset, options, labels));
  }
  kr_data_destroy(&subset);
  return kr_agree(context);
}
