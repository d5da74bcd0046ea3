/* Checking the stresses or virials against those of a model of the energies and forces. */
#include "base/comm.h"
#include "data/measurements.h"
#include "tune/consistency.h"
#include "tune/probe.h"

enum { MOST_TENSORS = 48, ORDERS = 6 * 5 * 4 * 3 * 2 };

/* Voigt's components of each structure's virial, over its atoms. */
typedef struct {
  int64_t count;
  double given[MOST_TENSORS][6], predicted[MOST_TENSORS][6];
} tensors;

static void collect(kr_context *context, const kr_predictions *predicted, tensors *self) {
  const double *virials = kr_predictions_extra(predicted, "virial", nullptr);
  self->count = virials ? predicted->data->samples.total : 0;
  for (int64_t s = 0; s < self->count; s++) {
    kr_sample sample = kr_data_sample(predicted->data, s);
    double given[9] = {};
    kr_read_virial(context, predicted->data, &sample, KR_TO_FIT, given);
    for (int k = 0; k < 9; k++) {
      self->given[s][kr_voigt_index(k)] = given[k] / (double)sample.atom_count;
      self->predicted[s][kr_voigt_index(k)] = virials[9 * s + k] / (double)sample.atom_count;
    }
  }
}

/* Over the components from `first`, less their means: energies at one volume leave the pressure
 * open. Each structure counts alike. */
static kr_moments compare(const tensors *self, int first) {
  double given[6] = {}, predicted[6] = {};
  for (int64_t s = 0; s < self->count; s++)
    for (int i = 0; i < 6; i++) {
      given[i] += self->given[s][i] / (double)self->count;
      predicted[i] += self->predicted[s][i] / (double)self->count;
    }
  kr_moments sums = {};
  for (int64_t s = 0; s < self->count; s++) {
    kr_moments own = {};
    for (int i = first; i < 6; i++)
      kr_add_pair(&own, self->given[s][i] - given[i], self->predicted[s][i] - predicted[i]);
    kr_add_normalized(&sums, own);
  }
  return sums;
}

static void check_sign_and_unit(kr_context *context, const kr_data *data, const tensors *self,
                                bool has_energies) {
  kr_moments sums = compare(self, 0);
  double correlation = kr_correlation(sums), ratio = sqrt(sums.dd / sums.ee),
         slack = (has_energies ? 2.5 : 10) / fabs(correlation);
  if (correlation < -0.6 || (correlation > 0.6 && (ratio > slack || ratio < 1 / slack)))
    kr_fail(context, KR_ERROR_INPUT,
            "the stresses or virials in %s are about %.2g times what its energies give. Write the "
            "stress in energy per volume and positive under tension, as ASE does, or leave it out "
            "with --fit energy,forces; --force-scale 1 takes them as they are",
            data->schema.source, copysign(ratio, correlation));
  else if (kr_correlation(compare(self, 3)) < -0.8)
    kr_fail(context, KR_ERROR_INPUT,
            "the shear components of the stresses or virials in %s have the wrong sign; change it, "
            "or leave them out with --fit energy,forces",
            data->schema.source);
}

/* The file's component i would be Voigt's order[i]. */
typedef struct {
  int order[6];
  int64_t in_favour, against; /* structures that clearly fit this order alone, or Voigt's alone */
  double misfit;
} ballot;

static ballot vote(const tensors *self, int code) {
  /* An order fits if it leaves this share of the squares, and is clearly better if it leaves this
   * share of what the other does. */
  constexpr double FITS = 0.15;
  constexpr double CLEARLY_BETTER = 0.25;
  ballot result = {.order = {0, 1, 2, 3, 4, 5}};
  for (int i = 0; i < 6; code /= 6 - i++) {
    int other = i + code % (6 - i), taken = result.order[other];
    result.order[other] = result.order[i];
    result.order[i] = taken;
  }
  for (int64_t s = 0; s < self->count; s++) {
    double all = 0, moved = 0, as_read = 0, reordered = 0;
    for (int i = 0; i < 6; i++) {
      double given = self->given[s][i], counts = result.order[i] != i;
      all += given * given;
      moved += counts * given * given;
      as_read += counts * pow(given - self->predicted[s][i], 2);
      reordered += counts * pow(given - self->predicted[s][result.order[i]], 2);
    }
    if (moved < 1e-4 * all) /* zero by symmetry */
      continue;
    result.in_favour += reordered < FITS * moved && reordered < CLEARLY_BETTER * as_read;
    result.against += as_read < FITS * moved && as_read < CLEARLY_BETTER * reordered;
    result.misfit += (reordered - as_read) / all;
  }
  return result;
}

static kr_tensor_order find_order(const kr_context *context, const kr_data *data,
                                  const tensors *self) {
  enum { FEWEST_VOTES = 5 };
  static const char *const names[] = {"xx", "yy", "zz", "yz", "xz", "xy"};
  ballot best = {};
  for (int code = 1; code < ORDERS; code++) {
    ballot next = vote(self, code);
    if (next.in_favour >= kr_max(FEWEST_VOTES, self->count / 3) &&
        (!best.in_favour || next.misfit < best.misfit))
      best = next;
  }
  bool is_mixed = best.against > 1; /* one may be chance */
  kr_tensor_order order = {};
  for (int i = 0; best.in_favour && i < 6; i++)
    order.sources[best.order[i]] = (int8_t)(best.order[i] == i ? 0
                                            : is_mixed         ? KR_LEFT_OUT
                                                               : 1 + i);
  if (best.in_favour)
    kr_warn(context,
            "%s of the stresses or virials in %s fit its energies only in the order "
            "%s,%s,%s,%s,%s,%s, which is not Voigt's; %s",
            is_mixed ? "some" : "the components", data->schema.source, names[best.order[0]],
            names[best.order[1]], names[best.order[2]], names[best.order[3]], names[best.order[4]],
            names[best.order[5]],
            is_mixed
                ? "the components in doubt are left out"
                : "they are fitted so. To score such a file, give that list as --stress-order");
  return order;
}

bool kr_check_virials(kr_context *context, const kr_data *data, const kr_spec *spec,
                      const kr_model *model, kr_tensor_order *order) {
  if (spec->options.force_scale == 1 || !model->fits_virial)
    return true;
  unsigned fit = !model->fits_forces ? KR_FIT_ENERGY
                                     : KR_FIT_FORCES | (model->fits_energy ? KR_FIT_ENERGY : 0);
  kr_probe probe = {fit,
                    true,
                    model->fits_forces ? 6 : 20,
                    MOST_TENSORS,
                    2000,
                    kr_min(1200, kr_max(400, model->rows.count / 4)),
                    .predicted = nullptr};
  if (kr_probe_run(context, data, spec, model, &probe) && probe.predicted) {
    tensors found;
    collect(context, probe.predicted, &found);
    check_sign_and_unit(context, data, &found, model->fits_energy);
    if (!context->status && !spec->options.as_given)
      *order = find_order(context, data, &found);
  }
  kr_probe_release(&probe);
  kr_broadcast(context, order, sizeof *order, 0);
  return kr_agree(context);
}
