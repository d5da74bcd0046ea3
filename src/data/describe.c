/* The summary of a data set that `info` prints. */
#include "base/comm.h"
#include "base/memory.h"
#include "data/columns.h"
#include "data/elements.h"
#include "data/names.h"
#include "data/record.h"
#include "data/units.h"

static void describe_structures(const kr_context *context, const kr_data *data, json_t *summary) {
  double present[KR_LAST_ELEMENT + 1] = {};
  int64_t fewest = INT64_MAX, most = 0, atoms = 0, periodic = 0, with_forces = 0;
  int64_t forces = kr_forces_find(data);
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    fewest = kr_min(fewest, sample.atom_count);
    most = kr_max(most, sample.atom_count);
    atoms += sample.atom_count;
    periodic += sample.periodic != 0;
    with_forces += kr_sample_array(&sample, forces, 3 * sample.atom_count) != nullptr;
    for (int64_t atom = 0; atom < sample.atom_count; atom++)
      present[(int)sample.numbers[atom]] = 1;
  }
  kr_maximize(context, present, KR_COUNT(present));
  json_t *elements = json_array();
  for (int number = 1; number <= KR_LAST_ELEMENT; number++)
    if (present[number])
      json_array_append_new(elements, json_string(kr_element_symbol(number)));
  json_object_set_new(summary, "elements", elements);
  json_object_set_new(summary, "atoms", json_integer(kr_total(context, atoms)));
  json_object_set_new(summary, "min_atoms", json_integer(-kr_largest(context, -fewest)));
  json_object_set_new(summary, "max_atoms", json_integer(kr_largest(context, most)));
  json_object_set_new(summary, "periodic_samples", json_integer(kr_total(context, periodic)));
  json_object_set_new(summary, "samples_with_forces", json_integer(kr_total(context, with_forces)));
  json_object_set(summary, "forces", json_array_get(data->schema.arrays, (size_t)forces));
  json_object_set(summary, "stress",
                  json_array_get(data->schema.arrays, (size_t)kr_virial_find(data)));
  json_object_set_new(summary, "length_unit",
                      json_string(kr_length_unit_name(data->schema.length_in_angstrom)));
}

/* To compare with the file. */
static json_t *describe_first(kr_context *context, const kr_data *data, const json_t *labels) {
  kr_data *own;
  if (!kr_data_replicate(context, data, &(int64_t){0}, 1, &own))
    return nullptr;
  kr_sample sample = kr_data_sample(own, 0);
  json_t *first = json_object(), *cell = sample.periodic ? json_array() : nullptr;
  if (kr_name_count(labels))
    json_object_set_new(
        first, "first_label",
        json_real(kr_sample_cell(&sample, kr_column_find(own, kr_name_at(labels, 0)))));
  const double *force = kr_sample_array(&sample, kr_forces_find(own), 3 * sample.atom_count);
  if (force)
    json_object_set_new(first, "first_force", json_pack("[fff]", force[0], force[1], force[2]));
  for (int i = 0; cell && i < 9; i++)
    json_array_append_new(cell, json_real(sample.cell[i] / data->schema.length_in_angstrom));
  json_object_set_new(first, "first_cell", cell);
  kr_data_destroy(&own);
  return first;
}

static void set_unless_empty(json_t *summary, const char *key, json_t *names) {
  if (kr_name_count(names))
    json_object_set(summary, key, names);
  json_decref(names);
}

json_t *kr_data_describe(kr_context *context, const kr_data *data, const kr_options *options) {
  const kr_schema *schema = &data->schema;
  json_t *summary = json_pack("{sI}", "samples", (json_int_t)kr_data_count(data));
  if (schema->has_structures)
    describe_structures(context, data, summary);
  json_t *labels = options->labels.count ? kr_label_names(context, data, &options->labels)
                                         : kr_evident_labels(data),
         *numeric = kr_columns_of_kind(data, "number");
  int64_t features = schema->feature_count;
  if (!features && schema->is_table) {
    kr_context silent = kr_context_alone(context);
    json_t *names = kr_feature_names(&silent, data, labels, options);
    kr_pass_on_trouble(context, &silent);
    features = kr_name_count(names);
    json_decref(names);
  }
  if (features)
    json_object_set_new(summary, "features", json_integer(features));
  if (schema->representation)
    json_object_set(summary, "representation", schema->representation);
  if (!kr_name_count(labels) && kr_name_count(numeric) && !context->status)
    kr_note(context, "%s: no label is evident; --label names one of its columns", schema->source);
  if (schema->parts)
    json_object_set_new(summary, "parts", json_integer(kr_name_count(schema->parts)));
  json_object_update_new(summary, describe_first(context, data, labels));
  set_unless_empty(summary, "labels", labels);
  set_unless_empty(summary, "columns", numeric);
  set_unless_empty(summary, "text_columns", kr_columns_of_kind(data, "text"));
  set_unless_empty(summary, "arrays", json_incref(schema->arrays));
  if (schema->energy_unit || schema->has_structures)
    json_object_set_new(summary, "energy_unit",
                        json_string(schema->energy_unit ? schema->energy_unit : "unknown"));
  if (!summary)
    kr_fail(context, KR_ERROR_MEMORY, "out of memory for the description of the data");
  if (kr_agree(context))
    return summary;
  json_decref(summary);
  return nullptr;
}
