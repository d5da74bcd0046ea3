#include "data/normalize.h"

#include "base/choice.h"
#include "base/comm.h"
#include "base/lists.h"
#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "data/units.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

/* The array that the options name, or else the label's own; or -1. */
static int64_t choose_array(kr_context *context, const kr_options *options, const kr_data *data,
                            const char *label, bool *is_gradient) {
  const char *asked = options->forces ? options->forces : options->gradients;
  if (asked && kr_array_find(data, asked) < 0 && kr_array_find(data, "forces") >= 0 &&
      (kr_is_plain_forces_name(asked) || strcmp(asked, "F") == 0))
    asked = "forces"; /* as the readers call it */
  *is_gradient = options->gradients != nullptr;
  if (options->forces && options->gradients)
    kr_fail(context, KR_ERROR_ARGUMENT, "give --forces or --gradients, not both");
  if (asked && kr_array_find(data, asked) < 0)
    kr_fail_in(context, &data->schema, 0, "there is no array '%s'; the arrays are: %s", asked,
               kr_format_names(data->schema.arrays).text);
  if (asked)
    return kr_array_find(data, asked);
  int64_t own = label ? kr_own_array(data, label, KR_FORCES) : -1,
          other = kr_likeliest_array(data, label, KR_FORCES, false);
  if (own >= 0 || !label || (other >= 0 && !data->schema.forces && kr_same_method(label, "energy")))
    return own;
  own = kr_own_array(data, label, KR_GRADIENT);
  *is_gradient = own >= 0;
  return own;
}

/* In eV and angstrom: "ENERGY", "ENERGY/LENGTH" or "ENERGY/LENGTH^3" for a power of 0, 1 or 3; or a
 * pressure. 0 if unknown. */
static double unit_size(const char *unit, int power) {
  static const double GIGAPASCAL = 1 / 160.2176634;
  if (power == 3 && kr_is_one_of(unit, (const char *[]){"GPa", "kbar", nullptr}))
    return strcasecmp(unit, "GPa") ? GIGAPASCAL / 10 : GIGAPASCAL;
  const char *slash = power ? strrchr(unit, '/') : unit + strlen(unit);
  if (!slash)
    return 0;
  kr_word energy, length;
  snprintf(energy.text, sizeof energy.text, "%.*s", (int)(slash - unit), unit);
  snprintf(length.text, sizeof length.text, "%.*s",
           (int)strcspn(slash + !!power, power == 3 ? "^*" : ""), slash + !!power);
  const char *known = kr_energy_unit(energy.text);
  double size = power ? pow(kr_length_unit(length.text), power) : 1;
  return known && size != 0 ? kr_energy_factor(known, "eV") / size : 0;
}

static const char *stated_unit(const kr_schema *schema, int64_t array) {
  return array < 0 ? nullptr
                   : json_string_value(
                         json_object_get(schema->array_units, kr_name_at(schema->arrays, array)));
}

/* `power` is that of the length in the array's unit, which may be NULL for the data's own. */
static void convert(kr_context *context, kr_data *data, int64_t array, const char *unit, int power,
                    double factor) {
  kr_schema *schema = &data->schema;
  const char *name = kr_name_at(schema->arrays, array);
  if (unit && unit_size(unit, power) == 0)
    kr_fail_in(context, schema, 0,
               "the unit '%.40s' of '%s' is unknown; correct it, as in eV/angstrom for forces and "
               "GPa for a stress",
               unit, name);
  else if (unit && !schema->energy_unit)
    kr_fail_in(context, schema, 0,
               "'%s' in %s can be converted only if the energies' unit is known; state it in the "
               "file, or give --energy-unit",
               name, unit);
  else if (unit)
    factor *= unit_size(unit, power) * kr_energy_factor("eV", schema->energy_unit) *
              pow(schema->length_in_angstrom, power);
  for (int64_t i = 0; factor != 1 && !context->status && i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    int64_t length;
    double *values = (double *)kr_sample_values(&sample, array, &length);
    for (int64_t k = 0; k < length; k++)
      values[k] *= factor;
  }
  if (unit)
    json_object_del(schema->array_units, name);
}

static void note_open_choice(const kr_context *context, const kr_data *data) {
  json_t *likely = json_array();
  for (int64_t i = 0; i < kr_name_count(data->schema.arrays); i++) {
    const char *name = kr_name_at(data->schema.arrays, i);
    if (strcasestr(name, "force") || strcasestr(name, "gradient"))
      json_array_append_new(likely, json_string(name));
  }
  if (kr_name_count(likely))
    kr_warn(context, "%s: no forces are used; --forces NAME or --gradients NAME takes one of: %s",
            data->schema.source, kr_format_names(likely).text);
  else if (kr_array_find(data, KR_UNLABELLED_ARRAY) >= 0)
    kr_warn(
        context,
        "%s: the three unlabelled columns after the positions may be forces or gradients, and are "
        "not used; "
        "--forces columns or --gradients columns says which, with --force-unit if that is another",
        data->schema.source);
  json_decref(likely);
}

/* So that the label still finds the array in a features file, and no option applies twice. */
static void name_after_label(kr_data *data, int64_t array, const char *label) {
  kr_long_name namesake = kr_namesake(label, "forces");
  const char *name = *namesake.text ? namesake.text : "forces";
  json_t *names = data->schema.arrays;
  for (int64_t i = 0; i < kr_name_count(names); i++)
    if (strcasecmp(kr_name_at(names, i), name) == 0)
      json_array_set_new(names, (size_t)i, json_string(KR_UNUSED_ARRAY));
  json_object_set_new(data->schema.atom_arrays, name, json_string("R:3"));
  json_array_set_new(names, (size_t)array, kr_json_text(name, strlen(name)));
  json_object_del(data->schema.array_units, name);
}

/* So that --force-unit cannot convert the forces of a features file again. */
static void state_own_unit(kr_schema *schema) {
  schema->array_units = schema->array_units ? schema->array_units : json_object();
  json_object_set_new(
      schema->array_units, json_string_value(schema->forces),
      json_sprintf("%s/%s", schema->energy_unit, kr_length_unit_name(schema->length_in_angstrom)));
}

/* Files that were joined by hand spell one quantity in several ways, such as force and forces. A
 * sample that lacks `array` gets its own spelling of it. With `is_strict`, one that has another
 * method's array instead fails, since it would quietly be fitted without. */
static void unify_spellings(kr_context *context, kr_data *data, int64_t array, bool is_strict) {
  const json_t *names = data->schema.arrays;
  const char *name = kr_name_at(names, array);
  for (int64_t other = 0; array >= 0 && other < kr_name_count(names); other++) {
    const char *other_name = kr_name_at(names, other);
    if (other == array || !kr_names_quantity(other_name, kr_parse_name(name).quantity))
      continue;
    bool is_same = kr_same_method(name, other_name) &&
                   stated_unit(&data->schema, array) == stated_unit(&data->schema, other);
    for (int64_t i = 0, length; !context->status && i < data->samples.local.count; i++) {
      kr_sample sample = kr_data_sample(data, i);
      if (kr_sample_values(&sample, array, &length))
        continue;
      double *values = (double *)kr_sample_values(&sample, other, &length);
      if (values && is_same)
        values[-2] = (double)array; /* the index stands before the length and the values */
      else if (is_strict && length == 3 * sample.atom_count)
        kr_fail_at(context, data, &sample,
                   "this has '%s' where other samples have '%s'; give them one name, or use just "
                   "one with --forces NAME",
                   other_name, name);
    }
  }
}

/* places[i] is where Voigt's component i stands in the list of --stress-order. */
static bool parse_order(kr_context *context, const char *list, int places[6]) {
  static const char *const names[] = {"xx", "yy", "zz", "yz", "xz", "xy", "zy", "zx", "yx"};
  int count = 0, seen = 0;
  for (kr_word word; kr_next_item(&list, &word); count++) {
    int found = KR_CHOOSE(context, "component for --stress-order", word.text, names);
    if (found < 0)
      return false;
    found -= found >= 6 ? 3 : 0;
    places[found] = count;
    seen |= 1 << found;
  }
  return (count == 6 && seen == 63) ||
         kr_fail(context, KR_ERROR_ARGUMENT,
                 "--stress-order takes each of six components once, as in xx,yy,zz,xy,yz,zx");
}

/* A 3 x 3 tensor is taken as one that was filled from six components as if they were Voigt's. */
static void reorder(kr_data *data, int64_t array, const int places[6]) {
  for (int64_t i = 0, length; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    double *values = (double *)kr_sample_values(&sample, array, &length), six[6];
    if (length != 6 && length != 9)
      continue;
    for (int k = 0; k < length; k++)
      six[length == 6 ? k : kr_voigt_index(k)] = values[k];
    for (int k = 0; k < length; k++)
      values[k] = six[places[length == 6 ? k : kr_voigt_index(k)]];
  }
}

static void choose_tensors(kr_context *context, const kr_options *options, kr_data *data,
                           const char *label) {
  kr_findings *found = &data->schema.findings;
  bool is_asked =
      options->fit && (strcasestr(options->fit, "virial") || strcasestr(options->fit, "stress"));
  found->stress = kr_own_array(data, label, KR_STRESS);
  found->virial = kr_own_array(data, label, KR_VIRIAL);
  for (int borrows = 0; found->stress < 0 && found->virial < 0 && borrows <= is_asked; borrows++) {
    found->stress = kr_likeliest_array(data, label, KR_STRESS, borrows);
    found->virial = kr_likeliest_array(data, label, KR_VIRIAL, borrows);
  }
  int places[6] = {};
  bool reorders = options->stress_order && parse_order(context, options->stress_order, places);
  for (int is_stress = 0; is_stress < 2; is_stress++) {
    int64_t array = is_stress ? found->stress : found->virial;
    if (array < 0)
      continue;
    unify_spellings(context, data, array, false);
    convert(context, data, array, stated_unit(&data->schema, array), is_stress ? 3 : 0, 1);
    if (reorders)
      reorder(data, array, places);
  }
}

static const char *force_unit(kr_context *context, const kr_options *options,
                              const kr_schema *schema, int64_t array) {
  const char *stated = stated_unit(schema, array), *given = options->force_unit;
  if (given && unit_size(given, 1) == 0)
    kr_fail(context, KR_ERROR_ARGUMENT,
            "the forces' unit '%.40s' is unknown; --force-unit takes one such as eV/angstrom or "
            "hartree/bohr",
            given);
  else if (given && array < 0)
    kr_fail_in(context, schema, 0,
               "there are no forces for --force-unit; name them with --forces or --gradients");
  else if (given && stated && unit_size(stated, 1) != 0 &&
           unit_size(stated, 1) != unit_size(given, 1))
    kr_fail_in(
        context, schema, 0,
        "the forces are in %s, but --force-unit says %s; the option is for files that state none",
        stated, given);
  return given ? given : stated;
}

bool kr_normalize_forces(kr_context *context, const kr_options *options, kr_data *data) {
  kr_schema *schema = &data->schema;
  json_t *evident = kr_evident_labels(data);
  if (!schema->energy_unit)
    kr_schema_state_energy_unit(context, schema, 0, options->default_energy_unit);
  const char *label = options->labels.count ? options->labels.names[0] : kr_name_at(evident, 0);
  bool is_gradient, is_asked = options->forces || options->gradients;
  int64_t named = choose_array(context, options, data, label, &is_gradient),
          array = named >= 0       ? named
                  : schema->forces ? kr_forces_find(data)
                                   : kr_likeliest_array(data, label, KR_FORCES, false);
  if (array < 0)
    array = kr_forces_find(data);
  const char *unit = force_unit(context, options, schema, array);
  if (array < 0 && !context->status)
    note_open_choice(context, data);
  if (is_gradient && !is_asked)
    kr_note(context, "%s: the forces are minus '%s'", schema->source,
            kr_name_at(schema->arrays, array));
  if (!is_asked)
    unify_spellings(context, data, array, !options->labels.count || named < 0);
  if (array >= 0 && !context->status) {
    convert(context, data, array, unit, 1, is_gradient ? -1 : 1);
    if (is_gradient || is_asked)
      name_after_label(data, array, label);
    json_decref(schema->forces);
    schema->forces = json_incref(json_array_get(schema->arrays, (size_t)array));
    if (unit && !context->status)
      state_own_unit(schema);
  }
  choose_tensors(context, options, data, label ? label : "energy");
  json_decref(evident);
  return kr_agree(context);
}
