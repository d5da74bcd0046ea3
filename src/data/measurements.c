#include "data/measurements.h"

#include "base/comm.h"
#include "data/cell.h"
#include "data/columns.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"

/* The forces on all atoms sum to zero. A sum above these shares of their norm shows that zeros were
 * written over some: over one component, which rounding may also give, or over a whole atom's. */
constexpr double NET_FOR_A_COMPONENT = 0.01;
constexpr double NET_FOR_AN_ATOM = 1e-4;
/* Printing leaves a sum of about this size, in the usual units. */
constexpr double NET_OF_ROUNDING = 1e-5;

double kr_stated_weight(const kr_data *data, const kr_sample *sample, kr_quantity quantity) {
  const kr_findings *found = &data->schema.findings;
  double weight = 1;
  for (const kr_weight_key *key = found->weight_keys;
       key < found->weight_keys + found->weight_key_count; key++) {
    double value = kr_sample_cell(sample, key->column);
    if (!(key->quantities >> quantity & 1) || !(value >= 0))
      continue;
    if (!key->is_uncertainty)
      weight *= value / key->typical;
    else if (value > 0)
      weight *= value < KR_VOID_UNCERTAINTY ? pow(key->typical / value, 2) : 0;
  }
  return weight;
}

static bool is_outlier(const kr_data *data, const char *name, double value) {
  const json_t *range = json_object_get(data->schema.findings.ranges, name);
  return range && (value < json_real_value(json_array_get(range, 0)) ||
                   value > json_real_value(json_array_get(range, 1)));
}

double kr_label_weight(const kr_data *data, const kr_sample *sample, int64_t column,
                       kr_purpose purpose) {
  const kr_findings *found = &data->schema.findings;
  const char *name = kr_name_at(data->schema.columns, column);
  const json_t *placeholder = json_object_get(found->placeholders, name);
  double value = kr_sample_cell(sample, column);
  if (!kr_is_free_atom(sample) && ((placeholder && value == json_real_value(placeholder)) ||
                                   (purpose == KR_TO_FIT && is_outlier(data, name, value))))
    return 0;
  return found->weight_key_count
             ? kr_stated_weight(data, sample, kr_is_energy_name(name) ? KR_ENERGY : KR_NO_QUANTITY)
             : 1;
}

void kr_label_weights(const kr_context *context, const kr_data *data, const char *label,
                      kr_purpose purpose, double *weights) {
  const kr_findings *found = &data->schema.findings;
  int64_t column = kr_column_find(data, label);
  bool varies = column >= 0 && (found->weight_key_count || found->placeholders || found->ranges);
  for (int64_t i = 0; i < data->samples.total; i++)
    weights[i] = !varies;
  for (int64_t i = 0; varies && i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    weights[data->samples.first + i] = kr_label_weight(data, &sample, column, purpose);
  }
  if (varies)
    kr_sum(context, weights, data->samples.total);
}

/* No calculation gives every component one value, such as 0, NaN or NEP's -1e6; but for the zero
 * forces of a perfect crystal, a free atom or a minimum. */
static bool is_constant(const double *values, int64_t count) {
  for (int64_t i = 1; i < count; i++)
    if (values[i] != values[0] && !(isnan(values[i]) && isnan(values[0])))
      return false;
  return true;
}

static bool has_outlier(const kr_data *data, int64_t array, const double *values, int64_t count) {
  for (int64_t i = 0; data->schema.findings.ranges && i < count; i++)
    if (is_outlier(data, kr_name_at(data->schema.arrays, array), values[i]))
      return true;
  return false;
}

static void mask_forces(const kr_data *data, const kr_sample *sample, double *forces) {
  /* A constraint may leave the true forces in place; the others void whatever is there. */
  static const struct {
    const char *name;
    enum { FREE_IF_SET, FIXED_IF_SET, VOID_IF_SET, UNCERTAINTY } meaning;
  } masks[] = {{"move_mask", FREE_IF_SET},
               {"selective_dynamics", FREE_IF_SET},
               {"fixed", FIXED_IF_SET},
               {"frozen", FIXED_IF_SET},
               {"force_mask", VOID_IF_SET},
               {"force_atom_sigma", UNCERTAINTY},
               {"force_component_sigma", UNCERTAINTY}};
  int64_t atoms = sample->atom_count, length;
  for (int i = 0; i < KR_COUNT(masks) && kr_name_count(data->schema.arrays) > 1; i++) {
    const double *mask = kr_sample_values(sample, kr_array_find(data, masks[i].name), &length);
    for (int64_t k = 0; (length == atoms || length == 3 * atoms) && k < 3 * atoms; k++) {
      double value = mask[length == atoms ? k / 3 : k];
      if (masks[i].meaning == UNCERTAINTY ? value >= KR_VOID_UNCERTAINTY
          : masks[i].meaning == VOID_IF_SET
              ? value != 0
              : forces[k] == 0 && (value != 0) == (masks[i].meaning == FIXED_IF_SET))
        forces[k] = NAN;
    }
  }
}

/* Many converters drop the constraint, and keep its zeros. */
static void mask_overwritten_zeros(int64_t atoms, double *forces) {
  double net[3] = {}, squares = 0;
  for (int64_t k = 0; k < 3 * atoms; k++) {
    net[k % 3] += forces[k];
    squares += forces[k] * forces[k];
  }
  if (kr_dot3(net, net) < NET_OF_ROUNDING * NET_OF_ROUNDING)
    return;
  bool lacks_atoms = kr_dot3(net, net) > NET_FOR_AN_ATOM * NET_FOR_AN_ATOM * squares;
  for (double *force = forces; force < forces + 3 * atoms; force += 3) {
    bool is_frozen = lacks_atoms && kr_dot3(force, force) == 0;
    for (int axis = 0; axis < 3; axis++)
      if (is_frozen || (force[axis] == 0 && fabs(net[axis]) > NET_FOR_A_COMPONENT * sqrt(squares)))
        force[axis] = NAN;
  }
}

static bool are_placeholders(const kr_data *data, const kr_sample *sample, kr_purpose purpose,
                             const double *forces) {
  if (!is_constant(forces, 3 * sample->atom_count))
    return false;
  /* A crystal's zeros may be true, but then its symmetry gives the model them anyway. */
  bool may_be_true = sample->atom_count == 1 || sample->place == data->schema.findings.lowest ||
                     (sample->periodic && purpose == KR_TO_SCORE);
  return isnan(forces[0]) ||
         (!data->schema.findings.trusts_all && (forces[0] != 0 || !may_be_true));
}

double kr_read_forces(kr_context *context, const kr_data *data, const kr_sample *sample,
                      double scale, kr_purpose purpose, double *forces) {
  int64_t array = kr_forces_find(data), length = 3 * sample->atom_count, known = 0;
  const double *given = kr_sample_array(sample, array, length);
  double weight = given ? kr_stated_weight(data, sample, KR_FORCES) : 0;
  if (!given || weight == 0 || are_placeholders(data, sample, purpose, given))
    return 0;
  for (int64_t k = 0; k < length; k++) {
    forces[k] = (scale != 0 ? scale : 1) / data->schema.length_in_angstrom * given[k];
    if (isinf(forces[k]) || isnan(given[k]) != isnan(given[k - k % 3]))
      return kr_fail_at(
          context, data, sample,
          "the force on atom %ld is NaN or infinite; correct or remove this structure",
          (long)k / 3 + 1);
  }
  if (purpose == KR_TO_FIT && has_outlier(data, array, given, length))
    return 0;
  mask_forces(data, sample, forces);
  if (!data->schema.findings.trusts_all)
    mask_overwritten_zeros(sample->atom_count, forces);
  for (int64_t k = 0; k < length; k++)
    known += !isnan(forces[k]);
  return known ? weight : 0;
}

double kr_sample_volume(const kr_data *data, const kr_sample *sample) {
  return sample->periodic ? kr_cell_volume(sample->cell) / pow(data->schema.length_in_angstrom, 3)
                          : 0;
}

static double read_tensor(kr_context *context, const kr_data *data, const kr_sample *sample,
                          kr_quantity quantity, kr_purpose purpose, double *virial) {
  const kr_findings *found = &data->schema.findings;
  int64_t array = quantity == KR_STRESS ? found->stress : found->virial, length;
  const double *given = kr_sample_values(sample, array, &length);
  double factor = quantity == KR_STRESS ? -kr_sample_volume(data, sample) : 1,
         weight = kr_stated_weight(data, sample, quantity);
  if ((length != 6 && length != 9) || !sample->periodic || factor == 0 || weight == 0 ||
      (is_constant(given, length) && (isnan(given[0]) || !found->trusts_all)))
    return 0;
  for (int k = 0; k < 9; k++)
    if (!isfinite(virial[k] = factor * given[length == 9 ? k : kr_voigt_index(k)]))
      return kr_fail_at(context, data, sample, "the %s is NaN or infinite; correct or remove it",
                        quantity == KR_STRESS ? "stress" : "virial");
  return purpose == KR_TO_FIT && has_outlier(data, array, given, length) ? 0 : weight;
}

double kr_read_virial(kr_context *context, const kr_data *data, const kr_sample *sample,
                      kr_purpose purpose, double *virial) {
  double weight = read_tensor(context, data, sample, KR_VIRIAL, purpose, virial);
  return weight > 0 ? weight : read_tensor(context, data, sample, KR_STRESS, purpose, virial);
}

/* The samples that lose something for one reason. Starts as `{}`. */
typedef struct {
  int64_t count, first_place;
} omission;

static void add_if(bool is_omitted, const kr_sample *sample, omission *self) {
  if (is_omitted && !self->count++)
    self->first_place = sample->place;
}

static void warn_of(const kr_context *context, const kr_data *data, omission self, const char *what,
                    const char *why) {
  int64_t count = kr_total(context, self.count);
  kr_location first = kr_locate(
      &data->schema, -kr_largest(context, self.count ? -self.first_place : -INT64_MAX / 2));
  if (count)
    kr_warn(context, "leaving out %s of %ld sample%s (%s, %s %lld%s): %s", what, (long)count,
            count > 1 ? "s" : "", first.source, first.word, (long long)first.place,
            count > 1 ? ", and on" : "", why);
}

bool kr_warn_of_omissions(kr_context *context, const kr_data *data, const json_t *labels,
                          bool forces, bool virial) {
  static const char *const voided = "a placeholder, or of no weight in the file",
                           *const far =
                               "an outlier, far beyond all the others; --as-given learns it";
  omission void_labels = {}, far_labels = {}, void_forces = {}, frozen = {}, void_virials = {};
  const kr_findings *found = &data->schema.findings;
  bool has_rules = found->weight_key_count || found->placeholders || found->ranges;
  double *values = nullptr;
  for (int64_t i = 0, length;
       (has_rules || forces || virial) && i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    bool is_void = false, is_far = false;
    for (int64_t j = 0; has_rules && j < kr_name_count(labels); j++) {
      int64_t column = kr_column_find(data, kr_name_at(labels, j));
      is_void |= column >= 0 && kr_label_weight(data, &sample, column, KR_TO_SCORE) == 0;
      is_far |= column >= 0 && kr_label_weight(data, &sample, column, KR_TO_FIT) == 0;
    }
    add_if(is_void, &sample, &void_labels);
    add_if(is_far && !is_void, &sample, &far_labels);
    if (!(values = kr_grow(context, values, 3 * sample.atom_count + 9, sizeof *values)))
      break;
    const double *given =
        forces ? kr_sample_values(&sample, kr_forces_find(data), &length) : nullptr;
    if (given && kr_read_forces(context, data, &sample, 1, KR_TO_FIT, values) > 0)
      add_if(!kr_all_finite(values, length), &sample, &frozen);
    else if (given) /* a crystal's zeros are no loss */
      add_if(!(sample.periodic && given[0] == 0 && is_constant(given, length)), &sample,
             &void_forces);
    if (virial && sample.periodic && kr_sample_values(&sample, kr_virial_find(data), &length))
      add_if(kr_read_virial(context, data, &sample, KR_TO_FIT, values) == 0, &sample,
             &void_virials);
  }
  kr_free(values);
  if (!kr_agree(context))
    return false;
  warn_of(context, data, void_labels, "the label", voided);
  warn_of(context, data, far_labels, "the label", far);
  warn_of(context, data, void_forces, "the forces",
          "placeholders, outliers, or of no weight in the file");
  warn_of(context, data, frozen, "some forces", "those of frozen atoms are not known");
  warn_of(context, data, void_virials, "the stress",
          "a placeholder, an outlier, or of no weight in the file");
  return true;
}
