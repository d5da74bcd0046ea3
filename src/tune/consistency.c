#include "tune/consistency.h"

#include "base/comm.h"
#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "tune/probe.h"

enum {
  FEWEST_ENERGIES = 20,
  FEWEST_STRUCTURES = 6,
  MOST_STRUCTURES = 24,

  MOST_ATOMS = 6000
};
/* The small model may be off by this factor, or by more if it is poor and its samples are few. */
constexpr double SLACK = 1.35;

/* What the forces would have to be multiplied by. */
typedef struct {
  bool is_clear, has_wrong_unit;
  double factor;
} verdict;

/* With errors on both sides, the true ratio lies between the slopes of the two regressions. A few
 * energies tell the sign at most. */
static verdict judge(kr_moments sums, int64_t samples) {
  double correlation = kr_correlation(sums), size = fabs(correlation),
         ratio = sqrt(sums.ee / sums.dd);
  double slack = SLACK + (1 - size * size) * 2 * FEWEST_ENERGIES / (double)samples;
  bool has_wrong_unit = ratio * size > slack || ratio / size < 1 / slack;
  return samples < FEWEST_ENERGIES
             ? (verdict){correlation < -0.6, false, -1}
             : (verdict){size > 0.3, has_wrong_unit, copysign(ratio, correlation)};
}

/* Over the structures of one file, or with -1 of all. */
static kr_moments compare_forces(kr_context *context, const kr_predictions *predicted, double scale,
                                 int64_t part, int64_t *count) {
  const kr_data *data = predicted->data;
  kr_moments sums = {};
  double *given =
      kr_allocate(context, 3 * predicted->atom_starts[data->samples.total], sizeof *given);
  *count = 0;
  for (int64_t i = 0; given && i < data->samples.total; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if ((part >= 0 && sample.place / KR_PART_STEP != part) ||
        kr_read_forces(context, data, &sample, scale, KR_TO_FIT, given) == 0)
      continue;
    kr_moments own = {};
    for (int64_t k = 0; k < 3 * sample.atom_count; k++)
      if (!isnan(given[k]))
        kr_add_pair(&own, given[k] * data->schema.length_in_angstrom,
                    predicted->forces[3 * predicted->atom_starts[i] + k]);
    *count += kr_add_normalized(&sums, own);
  }
  kr_free(given);
  return sums;
}

/* One of several files may have gradients where the others have forces. */
static void check_each_file(kr_context *context, const kr_predictions *predicted, double scale) {
  const kr_data *data = predicted->data;
  for (int64_t i = 0, last = -1, count, all = data->samples.total; data->schema.parts && i < all;
       i++) {
    int64_t place = kr_data_sample(data, i).place, part = place / KR_PART_STEP;
    if (part != last &&
        kr_correlation(compare_forces(context, predicted, scale, part, &count)) < -0.5 &&
        2 * count >= FEWEST_ENERGIES && count < all &&
        kr_correlation(compare_forces(context, predicted, scale, -1, &count)) > -0.5)
      kr_fail(context, KR_ERROR_INPUT,
              "the forces in %s point uphill in energy, like gradients, and those of the other "
              "files do not; change their sign",
              kr_locate(&data->schema, place).source);
    last = part;
  }
}

/* Forces say nothing of what a change of the cell or the formula costs. */
static bool are_comparable(const kr_sample *one, const kr_sample *other) {
  bool same = kr_formula_key(one) == kr_formula_key(other) && one->periodic == other->periodic;
  for (int k = 0; same && one->periodic && k < 9; k++)
    same = fabs(one->cell[k] - other->cell[k]) < 1e-6;
  return same;
}

/* The differences in energy between structures, over those that the forces give. Between two basins
 * that ratio may be anything, so most pairs must agree on it. */
static verdict compare_energies(const kr_predictions *predicted) {
  enum { FEWEST_PAIRS = 10, MOST_PAIRS = MOST_STRUCTURES * MOST_STRUCTURES / 2 };
  const kr_data *data = predicted->data;
  int64_t column = kr_column_find(data, kr_name_at(predicted->model->labels, 0)), count = 0,
          agreeing = 0, order[MOST_PAIRS];
  double ratios[MOST_PAIRS] = {};
  for (int64_t i = 0; i < data->samples.total; i++)
    for (int64_t j = 0; j < i; j++) {
      kr_sample one = kr_data_sample(data, i), other = kr_data_sample(data, j);
      ratios[count] = (kr_sample_cell(&one, column) - kr_sample_cell(&other, column)) /
                      (predicted->values[i] - predicted->values[j]);
      count += are_comparable(&one, &other) && isnormal(ratios[count]);
    }
  if (count < FEWEST_PAIRS)
    return (verdict){};
  kr_order_by_key(order, count, ratios);
  double median = ratios[order[count / 2]];
  for (int64_t i = 0; i < count; i++)
    agreeing += fabs(log(ratios[i] / median)) < log(SLACK);
  return (verdict){3 * agreeing > 2 * count, fabs(log(fabs(median))) > 1.5 * log(SLACK), median};
}

static verdict probe_energies(kr_context *context, const kr_data *data, const kr_spec *spec,
                              const kr_model *model, int64_t fewest) {
  verdict found = {};
  kr_probe probe = {KR_FIT_ENERGY, false, fewest, 600, MOST_ATOMS, 600, .predicted = nullptr};
  if (kr_probe_run(context, data, spec, model, &probe) && probe.predicted) {
    kr_moments sums =
        compare_forces(context, probe.predicted, spec->options.force_scale, -1, &(int64_t){0});
    found = judge(sums, probe.subset->samples.total);
    if (model->fits_forces)
      check_each_file(context, probe.predicted, spec->options.force_scale);
  }
  kr_probe_release(&probe);
  kr_broadcast(context, &found, sizeof found, 0);
  return kr_agree(context) ? found : (verdict){};
}

static verdict probe_forces(kr_context *context, const kr_data *data, const kr_spec *spec,
                            const kr_model *model) {
  verdict found = {};
  kr_probe probe = {KR_FIT_FORCES,  false, FEWEST_STRUCTURES,   MOST_STRUCTURES,
                    MOST_ATOMS / 2, 900,   .predicted = nullptr};
  if (kr_probe_run(context, data, spec, model, &probe) && probe.predicted)
    found = compare_energies(probe.predicted);
  kr_probe_release(&probe);
  kr_broadcast(context, &found, sizeof found, 0);
  return found;
}

/* A model of the energies needs many structures, but is the cheaper. Where it does not tell, one of
 * the forces needs few, and only some atoms of each. */
static verdict examine_forces(kr_context *context, const kr_data *data, const kr_spec *spec,
                              const kr_model *model) {
  bool has_many =
      data->samples.total >= FEWEST_ENERGIES && model->op->cost.atoms < MOST_ATOMS / 4.0;
  verdict found =
      probe_energies(context, data, spec, model, has_many ? FEWEST_ENERGIES : FEWEST_STRUCTURES);
  if (context->status || (found.is_clear && has_many))
    return found;
  verdict second = probe_forces(context, data, spec, model);
  return second.is_clear ? second : found;
}

static bool check_forces(kr_context *context, const kr_data *data, const kr_spec *spec,
                         const kr_model *model) {
  verdict found = examine_forces(context, data, spec, model);
  double scale = spec->options.force_scale != 0 ? spec->options.force_scale : 1;
  if (found.is_clear && found.has_wrong_unit)
    kr_fail(context, KR_ERROR_INPUT,
            "the forces in %s do not match its energies, so the units differ: --force-scale would "
            "have to be about %.3g. Give the exact factor (1.8897 from per bohr to per angstrom; "
            "negative for gradients), or the right --length-unit; --force-scale 1 takes them as "
            "they are",
            data->schema.source, scale * found.factor);
  else if (found.is_clear && found.factor < 0)
    kr_fail(context, KR_ERROR_INPUT,
            "the forces in %s point uphill in energy, like gradients; use --force-scale %g",
            data->schema.source, -scale);
  return kr_agree(context);
}

bool kr_check_forces(kr_context *context, const kr_data *data, const kr_spec *spec,
                     const kr_model *model) {
  return spec->options.force_scale == 1 || !model->fits_forces ||
         check_forces(context, data, spec, model);
}

bool kr_forces_match_label(kr_context *context, const kr_data *data, const kr_spec *spec,
                           const kr_model *model) {
  verdict found = examine_forces(context, data, spec, model);
  return kr_agree(context) && found.is_clear && !found.has_wrong_unit && found.factor > 0;
}
