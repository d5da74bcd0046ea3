#include "data/settle.h"

#include "base/comm.h"
#include "base/lists.h"
#include "data/columns.h"
#include "data/elements.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "data/units.h"

#include <stdio.h>

/* The shortest distance of a structure over its atoms' covalent radii is near 1, or in bohr 1.9. */
#define LEAST_IN_BOHR 1.55
#define MOST_IN_BOHR 2.2
enum { STRUCTURES_TO_SEE = 20, ATOMS_TO_SEE = 200 };

/* -1 if nothing names one. */
static int64_t choose_array(kr_context *context, const kr_options *options, const kr_data *data,
                            bool *is_gradient) {
  static const char *const words[] = {"forces", "force", "gradient", "gradients"};
  const char *asked = options->forces ? options->forces : options->gradients;
  *is_gradient = options->gradients != NULL;
  if (options->forces && options->gradients)
    kr_fail(context, KR_ERROR_ARGUMENT, "give --forces or --gradients, not both");
  if (asked && kr_array_find(data, asked) < 0)
    kr_fail_in(context, &data->schema, 0, "there is no array '%s'; the arrays are: %s", asked,
               kr_format_names(data->schema.arrays).text);
  if (asked)
    return kr_array_find(data, asked);
  json_t *evident = kr_evident_labels(data);
  const char *label = options->labels.count ? options->labels.names[0] : kr_name_at(evident, 0);
  int64_t array = -1;
  for (int i = 0; array < 0 && i < KR_COUNT(words) && (i < 2 || kr_forces_find(data) < 0); i++) {
    array = kr_namesake_array(data, label, words[i]);
    *is_gradient = array >= 0 && i >= 2;
  }
  json_decref(evident);
  return array;
}

/* From "ENERGY/LENGTH" to the data's units. */
static double unit_factor(kr_context *context, const kr_schema *schema, const char *unit,
                          kr_status blame) {
  const char *slash = strrchr(unit, '/');
  kr_word energy;
  snprintf(energy.text, sizeof energy.text, "%.*s", slash ? (int)(slash - unit) : 0, unit);
  const char *from = kr_energy_unit(energy.text);
  double length = slash ? kr_length_unit(slash + 1) : 0;
  if (!from || length == 0)
    kr_fail(context, blame,
            "the forces' unit '%.40s' is unknown; --force-unit takes one such as eV/angstrom or "
            "hartree/bohr",
            unit);
  else if (!schema->energy_unit)
    kr_fail_in(
        context, schema, 0,
        "forces in %s can be converted only if the energies' unit is known; give --energy-unit",
        unit);
  return context->status
             ? 1
             : kr_energy_factor(from, schema->energy_unit) * schema->length_in_angstrom / length;
}

static void note_open_choice(const kr_context *context, const kr_data *data) {
  json_t *likely = json_array();
  for (int64_t i = 0; i < kr_name_count(data->schema.arrays); i++) {
    const char *name = kr_name_at(data->schema.arrays, i);
    if (strcasestr(name, "force") || strcasestr(name, "gradient"))
      json_array_append_new(likely, json_string(name));
  }
  if (kr_name_count(likely))
    kr_note(context, "%s: no forces are used; --forces NAME or --gradients NAME takes one of: %s",
            data->schema.source, kr_format_names(likely).text);
  else if (kr_array_find(data, KR_UNLABELLED_ARRAY) >= 0)
    kr_note(
        context,
        "%s: the three unlabelled columns after the positions may be forces or gradients, and are "
        "not used; "
        "--forces columns or --gradients columns says which, with --force-unit if that is another",
        data->schema.source);
  json_decref(likely);
}

static void make_forces(kr_context *context, kr_data *data, int64_t array, double factor) {
  json_t *names = data->schema.arrays;
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    double *values = (double *)kr_sample_array(&sample, array, 3 * sample.atom_count);
    for (int64_t k = 0; values && k < 3 * sample.atom_count; k++)
      values[k] *= factor;
  }
  for (int64_t i = 0; i < kr_name_count(names); i++)
    if (i == array || kr_is_one_of(kr_name_at(names, i), (const char *[]){"forces", NULL}))
      json_array_set_new(names, (size_t)i, json_string(i == array ? "forces" : "unused"));
}

bool kr_settle_forces(kr_context *context, const kr_options *options, kr_data *data) {
  bool is_gradient;
  int64_t named = choose_array(context, options, data, &is_gradient),
          array = named < 0 ? kr_forces_find(data) : named;
  if (array < 0 && options->force_unit)
    kr_fail_in(context, &data->schema, 0,
               "there are no forces for --force-unit; name them with --forces or --gradients");
  if (array < 0 || context->status) {
    if (!context->status)
      note_open_choice(context, data);
    return context->status == KR_OK;
  }
  const char *name = kr_name_at(data->schema.arrays, array);
  const char *unit = options->force_unit
                         ? options->force_unit
                         : json_string_value(json_object_get(data->schema.array_units, name));
  double factor = unit ? unit_factor(context, &data->schema, unit,
                                     options->force_unit ? KR_ERROR_ARGUMENT : KR_ERROR_INPUT)
                       : 1;
  if (is_gradient && !options->gradients)
    kr_note(context, "%s: the forces are minus '%s'", data->schema.source, name);
  if (array != kr_forces_find(data) || is_gradient || factor != 1 || options->forces)
    make_forces(context, data, array, is_gradient ? -factor : factor);
  return kr_agree(context);
}

static double shortest_bond(const kr_sample *sample) {
  double least = INFINITY;
  for (int64_t i = 0; i < kr_min(sample->atom_count, ATOMS_TO_SEE); i++)
    for (int64_t j = 0; j < i; j++) {
      const double *a = sample->positions + 3 * i, *b = sample->positions + 3 * j;
      least = fmin(least, hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]) /
                              (kr_element_covalent_radius((int)sample->numbers[i]) +
                               kr_element_covalent_radius((int)sample->numbers[j])));
    }
  return least;
}

void kr_note_doubtful_lengths(const kr_context *context, const kr_data *data) {
  int64_t seen = 0, like_bohr = 0,
          count = data->schema.assumes_angstrom ? data->samples.local.count : 0;
  for (int64_t i = 0; i < count; i += 1 + count / STRUCTURES_TO_SEE) {
    kr_sample sample = kr_data_sample(data, i);
    double bond = shortest_bond(&sample);
    seen += isfinite(bond);
    like_bohr += bond > LEAST_IN_BOHR && bond < MOST_IN_BOHR;
  }
  if (2 * kr_total(context, like_bohr) > kr_total(context, seen))
    kr_note(context,
            "%s states no length unit, and its atoms are as far apart as bonds are in bohr; they "
            "are taken as angstrom. "
            "--length-unit bohr or --length-unit angstrom settles it",
            data->schema.source);
}

bool kr_skip_missing(kr_context *context, const kr_options *options, kr_data **data) {
  kr_data *all = *data;
  const kr_spread *samples = &all->samples;
  kr_pool pool = {0};
  context->quiet++;
  json_t *labels = kr_label_names(context, all, &options->labels);
  context->quiet--;
  double *lacking = KR_TAKE(context, &pool, double, samples->total);
  int64_t *order = KR_TAKE(context, &pool, int64_t, samples->total), kept = 0;
  bool ok = kr_agree(context);
  for (int64_t j = 0; ok && j < kr_name_count(labels); j++)
    for (int64_t i = 0, column = kr_column_find(all, kr_name_at(labels, j));
         i < samples->local.count; i++) {
      kr_sample sample = kr_data_sample(all, i);
      double cell = kr_sample_cell(&sample, column);
      lacking[samples->first + i] += isnan(cell) && kr_cell_text(cell) < 0;
    }
  if (ok)
    kr_sum(context, lacking, samples->total);
  for (int64_t i = 0; ok && i < samples->total; i++)
    if (lacking[i] == 0)
      order[kept++] = i;
  if (ok && !kept)
    kr_fail_in(context, &all->schema, 0, "no sample has all of the labels %s",
               kr_format_names(labels).text);
  else if (ok)
    kr_note(context, "%s: skipping %ld samples without a label", all->schema.source,
            (long)(samples->total - kept));
  *data = NULL;
  ok = !context->status && kr_data_select(context, all, order, kept, data);
  json_decref(labels);
  kr_data_destroy(&all);
  kr_pool_release(&pool);
  return ok;
}
