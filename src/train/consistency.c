#include "train/consistency.h"

#include "base/comm.h"
#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "train/probe.h"

#include <stdio.h>

enum { FEWEST_ENERGIES = 20, FEWEST_STRUCTURES = 6, MOST_TENSORS = 48 };
/* The small model may be off by this factor, or by more if it is poor and its samples are few. */
constexpr double SLACK = 1.35;

/* Sums of products of what the derivatives in the file give (d) and what its energies give (e). */
typedef struct {
  double de, dd, ee;
} moments;

static void add_pair(moments *sums, double of_derivatives, double of_energies) {
  *sums =
      (moments){sums->de + of_derivatives * of_energies, sums->dd + of_derivatives * of_derivatives,
                sums->ee + of_energies * of_energies};
}

static double correlation_of(moments sums) {
  return sums.de / sqrt(sums.dd * sums.ee);
}

/* What the forces would have to be multiplied by. */
typedef struct {
  bool is_clear, has_wrong_unit;
  double factor;
} verdict;

/* With errors on both sides, the true ratio lies between the slopes of the two regressions. */
static verdict judge(moments sums, double least_correlation, int64_t samples) {
  double correlation = correlation_of(sums), size = fabs(correlation),
         ratio = sqrt(sums.ee / sums.dd);
  double slack = SLACK + (1 - size * size) * 2 * FEWEST_ENERGIES / (double)samples;
  return (verdict){size > least_correlation, ratio * size > slack || ratio / size < 1 / slack,
                   copysign(ratio, correlation)};
}

/* Over the structures of one file, or with -1 of all. Each counts alike, lest one on a steep wall
 * decide. */
static moments compare_forces(kr_context *context, const kr_predictions *predicted, double scale,
                              int64_t part, int64_t *count) {
  const kr_data *data = predicted->data;
  moments sums = {};
  double *given =
      kr_allocate(context, 3 * predicted->atom_starts[data->samples.total], sizeof *given);
  *count = 0;
  for (int64_t i = 0; given && i < data->samples.total; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if ((part >= 0 && sample.place / KR_PART_STEP != part) ||
        kr_read_forces(context, data, &sample, scale, KR_TO_FIT, given) == 0)
      continue;
    moments own = {};
    for (int64_t k = 0; k < 3 * sample.atom_count; k++)
      if (!isnan(given[k]))
        add_pair(&own, given[k] * data->schema.length_in_angstrom,
                 predicted->forces[3 * predicted->atom_starts[i] + k]);
    double size = sqrt(own.dd * own.ee);
    *count += size > 0;
    if (size > 0)
      sums = (moments){sums.de + own.de / size, sums.dd + own.dd / size, sums.ee + own.ee / size};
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
        correlation_of(compare_forces(context, predicted, scale, part, &count)) < -0.5 &&
        2 * count >= FEWEST_ENERGIES && count < all &&
        correlation_of(compare_forces(context, predicted, scale, -1, &count)) > -0.5)
      kr_fail(context, KR_ERROR_INPUT,
              "the forces in %s point uphill in energy, like gradients, and those of the other "
              "files do not; change their sign",
              kr_locate(&data->schema, place).source);
    last = part;
  }
}

/* Differences in energy between structures of one formula, against those that the forces give. */
static verdict compare_energies(const kr_predictions *predicted) {
  /* Chance gives so large a Student's t once in thousands, from the fewest structures too. */
  constexpr double CLEAR_T = 8;
  const kr_data *data = predicted->data;
  int64_t column = kr_column_find(data, kr_name_at(predicted->model->labels, 0)), count = 0;
  moments sums = {};
  for (int64_t i = 1; i < data->samples.total; i++) {
    kr_sample sample = kr_data_sample(data, i);
    for (int64_t j = i - 1; j >= 0; j--) {
      kr_sample earlier = kr_data_sample(data, j);
      if (kr_formula_key(&earlier) != kr_formula_key(&sample))
        continue;
      add_pair(&sums, predicted->values[i] - predicted->values[j],
               kr_sample_cell(&sample, column) - kr_sample_cell(&earlier, column));
      count++;
      break;
    }
  }
  return count < FEWEST_STRUCTURES - 1
             ? (verdict){}
             : judge(sums, fmax(0.9, CLEAR_T / hypot(CLEAR_T, sqrt((double)count - 1))),
                     FEWEST_ENERGIES);
}

/* A model of the energies needs many structures, but is the cheaper. Where it does not tell, one of
 * the forces needs few, and only some atoms of each. */
static verdict examine_forces(kr_context *context, const kr_data *data, const kr_options *options,
                              const kr_model *model, bool by_file) {
  enum { MOST_ATOMS = 6000 };
  verdict found = {};
  kr_probe energies = {"energy",   false, FEWEST_ENERGIES,     600,
                       MOST_ATOMS, 600,   .predicted = nullptr};
  bool is_large = kr_is_atomic(model) && model->op->cost.atoms * FEWEST_ENERGIES > 2 * MOST_ATOMS;
  if (!is_large && kr_probe_run(context, data, options, model, &energies) && energies.predicted) {
    int64_t count;
    moments sums = compare_forces(context, energies.predicted, options->force_scale, -1, &count);
    found = judge(sums, 0.3, energies.subset->samples.total);
    if (by_file)
      check_each_file(context, energies.predicted, options->force_scale);
  }
  kr_probe_release(&energies);
  kr_broadcast(context, &found, sizeof found, 0);
  kr_probe forces = {"forces", false, FEWEST_STRUCTURES, 30, MOST_ATOMS, 900, .predicted = nullptr};
  if (kr_agree(context) && !found.is_clear &&
      kr_probe_run(context, data, options, model, &forces) && forces.predicted)
    found = compare_energies(forces.predicted);
  kr_probe_release(&forces);
  kr_broadcast(context, &found, sizeof found, 0);
  return found;
}

static bool check_forces(kr_context *context, const kr_data *data, const kr_options *options,
                         const kr_model *model) {
  verdict found = examine_forces(context, data, options, model, true);
  double scale = options->force_scale != 0 ? options->force_scale : 1;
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

/* Sums of products of Voigt's components of the virials: given[i] with predicted[j]. */
typedef struct {
  double cross[6][6], given[6], predicted[6];
} tensor_moments;

/* Less the mean pressure, which energies at one volume leave open. Each structure counts alike. */
static tensor_moments compare_virials(kr_context *context, const kr_predictions *predicted) {
  const double *virials = kr_predictions_extra(predicted, "virial", nullptr);
  int64_t count = virials ? predicted->data->samples.total : 0;
  double tensors[MOST_TENSORS][2][6] = {}, pressures[2] = {};
  for (int64_t s = 0; s < count; s++) {
    kr_sample sample = kr_data_sample(predicted->data, s);
    double given[9] = {};
    kr_read_virial(context, predicted->data, &sample, KR_TO_FIT, given);
    for (int side = 0; side < 2; side++)
      for (int k = 0; k < 9; k++) {
        tensors[s][side][kr_voigt_index(k)] =
            (side ? virials[9 * s + k] : given[k]) / (double)sample.atom_count;
        pressures[side] += k % 4 ? 0 : tensors[s][side][k / 4] / (3 * (double)count);
      }
  }
  tensor_moments sums = {};
  for (int64_t s = 0; s < count; s++) {
    double *given = tensors[s][0], *own = tensors[s][1];
    moments norms = {};
    for (int i = 0; i < 6; i++)
      add_pair(&norms, given[i] -= i < 3 ? pressures[0] : 0, own[i] -= i < 3 ? pressures[1] : 0);
    double size = sqrt(norms.dd * norms.ee);
    for (int i = 0; size > 0 && i < 6; i++) {
      sums.given[i] += given[i] * given[i] / size;
      sums.predicted[i] += own[i] * own[i] / size;
      for (int j = 0; j < 6; j++)
        sums.cross[i][j] += given[i] * own[j] / size;
    }
  }
  return sums;
}

/* Over some components, a bit for each, if the file's component i is Voigt's order[i]. */
static moments moments_in_order(const tensor_moments *all, const int order[6], int components) {
  moments sums = {};
  for (int i = 0; i < 6; i++)
    if (components >> i & 1)
      sums = (moments){sums.de + all->cross[i][order[i]], sums.dd + all->given[i],
                       sums.ee + all->predicted[order[i]]};
  return sums;
}

/* Tries all orders. Returns the components that the best one moves. */
static int find_best_order(const tensor_moments *all, int best[6]) {
  double most = -INFINITY;
  int moved = 0;
  for (int code = 0; code < 6 * 5 * 4 * 3 * 2; code++) {
    int order[6] = {0, 1, 2, 3, 4, 5};
    for (int i = 0, rest = code; i < 6; rest /= 6 - i++) {
      int other = i + rest % (6 - i), taken = order[other];
      order[other] = order[i];
      order[i] = taken;
    }
    double agreement = moments_in_order(all, order, 63).de;
    if (agreement > most + 1e-9) {
      most = agreement;
      memcpy(best, order, sizeof order);
    }
  }
  for (int i = 0; i < 6; i++)
    moved |= (best[i] != i) << i;
  return moved;
}

static void judge_virials(kr_context *context, const kr_data *data, const tensor_moments *all) {
  static const char *const names[] = {"xx", "yy", "zz", "yz", "xz", "xy"};
  static const int voigt[] = {0, 1, 2, 3, 4, 5};
  int best[6] = {}, moved = find_best_order(all, best);
  moments sums = moments_in_order(all, voigt, 63), shear = moments_in_order(all, voigt, 070);
  double correlation = correlation_of(sums), ratio = sqrt(sums.dd / sums.ee),
         slack = correlation > 0.9 ? 2.5 : 10;
  double as_read = fmax(correlation_of(moments_in_order(all, voigt, moved)), 0),
         reordered = correlation_of(moments_in_order(all, best, moved));
  /* Components that are zero by symmetry are only noise. */
  bool are_large = moments_in_order(all, best, moved).dd > 1e-3 * sums.dd;
  if (correlation < -0.6 || (correlation > 0.6 && (ratio > slack || ratio < 1 / slack)))
    kr_fail(context, KR_ERROR_INPUT,
            "the stresses or virials in %s are about %.2g times what its energies give. Write the "
            "stress in energy per volume and positive under tension, as ASE does, or leave it out "
            "with --fit energy,forces; --force-scale 1 takes them as they are",
            data->schema.source, copysign(ratio, correlation));
  else if (are_large && reordered > 0.7 &&
           1 - reordered * reordered < 0.5 * (1 - as_read * as_read) && as_read < 0.9)
    kr_fail(context, KR_ERROR_INPUT,
            "the components of the stresses or virials in %s fit its energies only in another "
            "order than "
            "Voigt's, xx,yy,zz,yz,xz,xy; add --stress-order %s,%s,%s,%s,%s,%s",
            data->schema.source, names[best[0]], names[best[1]], names[best[2]], names[best[3]],
            names[best[4]], names[best[5]]);
  else if (shear.dd > 1e-3 * sums.dd && correlation_of(shear) < -0.8)
    kr_fail(context, KR_ERROR_INPUT,
            "the shear components of the stresses or virials in %s have the wrong sign; change it, "
            "or leave them out with --fit energy,forces",
            data->schema.source);
}

static bool check_virials(kr_context *context, const kr_data *data, const kr_options *options,
                          const kr_model *model) {
  const char *fit = !model->fits_forces  ? "energy"
                    : model->fits_energy ? "energy,forces"
                                         : "forces";
  kr_probe probe = {fit,
                    true,
                    model->fits_forces ? FEWEST_STRUCTURES : FEWEST_ENERGIES,
                    MOST_TENSORS,
                    2000,
                    kr_min(1200, kr_max(400, model->rows.count / 4)),
                    .predicted = nullptr};
  if (kr_probe_run(context, data, options, model, &probe) && probe.predicted) {
    tensor_moments sums = compare_virials(context, probe.predicted);
    judge_virials(context, data, &sums);
  }
  kr_probe_release(&probe);
  return kr_agree(context);
}

bool kr_check_derivatives(kr_context *context, const kr_data *data, const kr_options *options,
                          const kr_model *model) {
  return options->force_scale == 1 ||
         ((!model->fits_forces || check_forces(context, data, options, model)) &&
          (!model->fits_virial || check_virials(context, data, options, model)));
}

bool kr_forces_match_label(kr_context *context, const kr_data *data, const kr_options *options,
                           const kr_model *model) {
  verdict found = examine_forces(context, data, options, model, false);
  return kr_agree(context) && found.is_clear && !found.has_wrong_unit && found.factor > 0;
}
