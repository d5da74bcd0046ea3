#include "train/consistency.h"

#include "base/random.h"
#include "data/columns.h"
#include "model/labels.h"
#include "model/predict.h"
#include "model/score.h"
#include "solve/direct.h"

#include <math.h>
#include <stdio.h>

enum { FEWEST_SAMPLES = 20, MOST_SAMPLES = 600, MOST_ATOMS = 6000 };
/* Below this correlation the small model tells nothing; and it may be off by this factor, or by
 * more if it is poor and its samples are few. */
constexpr double CLEAR_CORRELATION = 0.3;
constexpr double SLACK = 1.35;

/* Sums over all components of the given forces g and the model's f. */
typedef struct {
  double gf, gg, ff;
} moments;

static bool fit_energies(kr_context *alone, const kr_data *data, const kr_model *parent,
                         kr_model **model) {
  kr_options options = {.fit = "energy"};
  kr_settings settings = {"inverse-distance", false, {kr_function_find(alone, "matern52"), 1}, 0};
  if (kr_is_atomic(parent))
    snprintf(settings.representation, sizeof settings.representation,
             "fchl19:energy:rcut=6:acut=5:tolerance=0.01:mean=0");
  kr_targets targets = {};
  bool ok = kr_model_prepare(alone, data, &options, parent->labels, settings, model, &targets) &&
            kr_typical_distance(alone, *model, &settings.kernel.sigma);
  settings.kernel.sigma *= 3;
  if (ok && kr_model_set_kernel(alone, *model, settings.kernel)) {
    kr_system system = kr_model_system(*model, &targets, 1e-7, 0);
    kr_solve_direct(alone, &system,
                    kr_triangle_plan(system.rows.count, kr_grid_make(1, 0, 1, 128), true, false),
                    (*model)->coefficients, &(kr_outcome){});
  }
  kr_pool_release(&targets.pool);
  return kr_agree(alone);
}

static void add_pair(moments *sums, double given, double predicted) {
  *sums = (moments){sums->gf + given * predicted, sums->gg + given * given,
                    sums->ff + predicted * predicted};
}

static moments compare_forces(kr_context *alone, const kr_predictions *predicted,
                              const kr_options *options) {
  moments sums = {};
  double *given = kr_allocate(alone, kr_compared_forces(predicted), sizeof *given);
  bool ok = given && kr_true_forces(alone, predicted, options, given);
  for (int64_t i = 0; ok && i < predicted->data->samples.total; i++) {
    /* Each structure counts alike, lest one on a steep wall decide. */
    moments own = {};
    for (int64_t k = 3 * predicted->atom_starts[i]; k < 3 * predicted->atom_starts[i + 1]; k++)
      add_pair(&own, given[k], predicted->forces[k]);
    double size = sqrt(own.gg * own.ff);
    if (size > 0)
      sums = (moments){sums.gf + own.gf / size, sums.gg + own.gg / size, sums.ff + own.ff / size};
  }
  kr_free(given);
  return sums;
}

/* From one structure to the next, since energies at one volume leave the mean pressure open. */
static moments compare_virials(kr_context *alone, const kr_predictions *predicted) {
  const double *virials = kr_predictions_extra(predicted, "virial", nullptr), *before = nullptr;
  moments sums = {};
  double given[2][9];
  for (int64_t i = 0, turn = 0; virials && i < predicted->data->samples.total; i++) {
    kr_sample sample = kr_data_sample(predicted->data, i);
    if (!kr_read_virial(alone, predicted->data, &sample, given[turn]))
      continue;
    for (int k = 0; before && k < 9; k++)
      add_pair(&sums, given[turn][k] - given[!turn][k], virials[9 * i + k] - before[k]);
    before = virials + 9 * i;
    turn = !turn;
  }
  return sums;
}

/* Only for gross errors, such as GPa for eV per cubic angstrom. */
static void judge_virials(kr_context *context, const kr_data *data, moments sums) {
  double correlation = sums.gf / sqrt(sums.gg * sums.ff), ratio = sqrt(sums.gg / sums.ff);
  if (correlation < -0.6 || (correlation > 0.6 && (ratio > 10 || ratio < 0.1)))
    kr_fail(context, KR_ERROR_INPUT,
            "the stresses or virials in %s are about %.2g times what its energies give. Write the "
            "stress in energy per volume and positive under tension, as ASE does, or leave it out "
            "with --fit energy,forces; --force-scale 1 takes them as they are",
            data->schema.source, copysign(ratio, correlation));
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

/* On one rank. If the small model fails, the case is not clear. */
static void check_subset(kr_context *context, const kr_data *subset, const kr_options *options,
                         const kr_model *parent) {
  kr_context alone = kr_context_alone(context);
  kr_model *model = nullptr;
  kr_predictions predicted = {.data = subset};
  bool ok = fit_energies(&alone, subset, parent, &model);
  predicted.model = model;
  if (ok && (kr_is_atomic(parent) ? kr_predict_atoms : kr_predict_surface)(&alone, &(kr_options){},
                                                                           &predicted)) {
    judge(context, subset, subset->samples.total,
          options->force_scale != 0 ? options->force_scale : 1,
          compare_forces(&alone, &predicted, options));
    if (parent->fits_virial)
      judge_virials(context, subset, compare_virials(&alone, &predicted));
  }
  kr_pass_on_trouble(context, &alone);
  kr_pool_release(&predicted.pool);
  kr_model_destroy(&model);
}

bool kr_check_forces(kr_context *context, const kr_data *data, const kr_options *options,
                     const kr_model *model, const double *energies) {
  int64_t most = kr_is_atomic(model) ? kr_min(MOST_SAMPLES, MOST_ATOMS * data->samples.total * 3 /
                                                                kr_max(model->rows.count, 1))
                                     : MOST_SAMPLES;
  int64_t *known = kr_allocate(context, data->samples.total, sizeof *known), total = 0;
  int64_t chosen[MOST_SAMPLES];
  for (int64_t i = 0; known && i < data->samples.total; i++)
    if (!isnan(energies[i]))
      known[total++] = i;
  int64_t count = kr_min(total, most);
  kr_stratified_sample(0, total, count, chosen);
  for (int64_t i = 0; i < count; i++)
    chosen[i] = known[chosen[i]];
  kr_free(known);
  kr_data *subset = nullptr;
  if (kr_agree(context) && count >= FEWEST_SAMPLES &&
      kr_data_replicate(context, data, chosen, count, &subset) && context->rank == 0)
    check_subset(context, subset, options, model);
  kr_data_destroy(&subset);
  return kr_agree(context);
}
