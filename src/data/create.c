/* Data from the caller's arrays. */
#include "base/call.h"
#include "base/comm.h"
#include "base/memory.h"
#include "data/columns.h"
#include "data/names.h"
#include "data/normalize.h"
#include "data/record.h"
#include "data/schema.h"

static bool check_arrays(kr_context *context, const kr_arrays *arrays) {
  if (!arrays || arrays->count < 0 || arrays->feature_count < 0 || arrays->column_count < 0)
    return kr_fail(context, KR_ERROR_ARGUMENT, "the arrays are NULL, or a count is negative");
  if (arrays->column_count && (!arrays->column_names || (arrays->count && !arrays->columns)))
    return kr_fail(context, KR_ERROR_ARGUMENT, "column_count needs column_names and columns");
  if (!arrays->count)
    return true;
  if (!arrays->features != !arrays->feature_count)
    return kr_fail(context, KR_ERROR_ARGUMENT, "features and feature_count go together");
  if (arrays->atom_counts && (!arrays->numbers || !arrays->positions))
    return kr_fail(context, KR_ERROR_ARGUMENT, "atom_counts needs numbers and positions");
  if (arrays->periodic && !arrays->cells)
    return kr_fail(context, KR_ERROR_ARGUMENT, "periodic needs cells");
  for (int64_t i = 0; arrays->atom_counts && i < arrays->count; i++)
    if (arrays->atom_counts[i] < 1 || arrays->atom_counts[i] > KR_MAX_ATOMS)
      return kr_fail(context, KR_ERROR_ARGUMENT, "atom_counts[%lld] is %lld; it must be 1 to %d",
                     (long long)i, (long long)arrays->atom_counts[i], KR_MAX_ATOMS);
  return true;
}

/* Collective. A rank without samples need not describe features or structures. */
static bool fill_schema(kr_context *context, const kr_arrays *arrays, kr_schema *schema) {
  schema->feature_count = kr_largest(context, arrays->feature_count);
  schema->has_structures = kr_largest(context, arrays->atom_counts != nullptr);
  if (kr_largest(context, arrays->atom_counts && arrays->forces)) {
    json_array_append_new(schema->arrays, json_string("forces"));
    json_object_set_new(schema->atom_arrays, "forces", json_string("R:3"));
  }
  if (kr_largest(context, arrays->atom_counts && arrays->stresses))
    json_array_append_new(schema->arrays, json_string("stress"));
  if (kr_largest(context, arrays->column_count) != arrays->column_count ||
      (arrays->count && (arrays->feature_count != schema->feature_count ||
                         !arrays->atom_counts == schema->has_structures)))
    kr_fail(context, KR_ERROR_ARGUMENT, "the ranks pass different kinds or numbers of arrays");
  for (int64_t j = 0; j < arrays->column_count; j++) {
    const char *name = arrays->column_names[j];
    if (!name || kr_schema_column(context, schema, name, strlen(name)) != j)
      kr_fail(context, KR_ERROR_ARGUMENT, "column_names[%lld] is NULL or repeated", (long long)j);
  }
  /* Bare columns are a table, whose features are those that are not labels. */
  schema->is_table = !schema->feature_count && !schema->has_structures;
  return kr_agree(context);
}

/* Unless all the values are NaN. */
static void add_array(int64_t index, const double *values, int64_t length, kr_sample *sample) {
  double *array = (double *)sample->arrays + sample->array_length;
  int64_t known = 0;
  for (int64_t k = 0; k < length; k++)
    known += !isnan(array[2 + k] = values[k]);
  array[0] = (double)index;
  array[1] = (double)length;
  sample->array_length += known ? 2 + length : 0;
}

static void append_samples(kr_context *context, const kr_arrays *arrays, int64_t first,
                           int64_t count, kr_data *data) {
  double *scratch = nullptr;
  for (int64_t i = 0, atom = 0; i < count && context->status == KR_OK; i++) {
    int64_t atoms = arrays->atom_counts ? arrays->atom_counts[i] : 0;
    scratch = kr_grow(context, scratch, arrays->column_count + 4 * atoms + 13, sizeof *scratch);
    if (!scratch)
      break;
    double *numbers = scratch + arrays->column_count;
    kr_sample sample = {.place = first + i + 1,
                        .atom_count = atoms,
                        .numbers = numbers,
                        .positions = atoms ? arrays->positions + 3 * atom : nullptr,
                        .column_count = arrays->column_count,
                        .columns = scratch,
                        .arrays = numbers + atoms};
    if (arrays->features)
      sample.features = arrays->features + i * arrays->feature_count;
    for (int64_t j = 0; j < arrays->column_count; j++)
      scratch[j] = kr_number_cell(arrays->columns[i * arrays->column_count + j]);
    for (int64_t j = 0; j < atoms; j++)
      numbers[j] = arrays->numbers[atom + j];
    if (atoms && arrays->cells)
      sample.cell = arrays->cells + 9 * i;
    for (int axis = 0; sample.cell && axis < 3; axis++)
      sample.periodic |=
          arrays->periodic ? arrays->periodic[3 * i + axis] << axis : kr_spanned_axes(sample.cell);
    if (atoms && arrays->forces)
      add_array(0, arrays->forces + 3 * atom, 3 * atoms, &sample);
    if (atoms && arrays->stresses)
      add_array(kr_name_count(data->schema.arrays) - 1, arrays->stresses + 9 * i, 9, &sample);
    kr_data_append(context, data, &sample);
    atom += atoms;
  }
  kr_free(scratch);
}

kr_status kr_data_create(kr_context *context, const kr_arrays *arrays, const kr_options *options,
                         kr_data **data) {
  *data = nullptr;
  if (!kr_begin(context, &options))
    return context->status;
  check_arrays(context, arrays);
  if (options->label_file)
    kr_fail(context, KR_ERROR_ARGUMENT,
            "a label file goes with a data file; pass these labels as columns");
  int64_t *starts = kr_allocate(context, context->ranks + 1, sizeof *starts);
  kr_data *given = kr_data_start(context, "the arrays", options);
  if (given && fill_schema(context, arrays, &given->schema)) {
    kr_starts(context, arrays->count, starts);
    int64_t first = starts[context->rank];
    int64_t count = options->limit ? kr_min(arrays->count, options->limit - first) : arrays->count;
    append_samples(context, arrays, first, count, given);
  }
  if (given && kr_data_finish(context, &given, false) && context->ranks > 1) {
    kr_data_select(context, given, nullptr, kr_data_count(given), data);
    kr_data_destroy(&given);
  } else {
    *data = given;
  }
  if (*data)
    kr_normalize(context, options, data);
  kr_free(starts);
  return context->status;
}

kr_status kr_data_set_masses(kr_context *context, kr_data *data, const double *masses) {
  if (!kr_begin(context, nullptr))
    return context->status;
  if (!masses || !data->schema.has_structures || kr_array_find(data, KR_MASSES) >= 0) {
    kr_fail(context, KR_ERROR_ARGUMENT, "masses are for structures that have none yet");
    return context->status;
  }
  kr_pool pool = {};
  kr_ragged records = {};
  const int64_t *starts = kr_data_atom_starts(context, &pool, data);
  double *arrays = nullptr;
  for (int64_t i = 0; starts && i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (!(arrays = kr_grow(context, arrays, sample.array_length + 2 + sample.atom_count,
                           sizeof *arrays)))
      break;
    sample.arrays = memcpy(arrays, sample.arrays, (size_t)sample.array_length * sizeof *arrays);
    add_array(kr_name_count(data->schema.arrays), masses + starts[data->samples.first + i],
              sample.atom_count, &sample);
    kr_sample_append(context, &records, &sample, data->schema.feature_count);
  }
  if (kr_agree(context)) {
    kr_ragged_release(&data->samples.local);
    data->samples.local = records;
    json_array_append_new(data->schema.arrays, json_string(KR_MASSES));
    json_object_set_new(data->schema.atom_arrays, KR_MASSES, json_string("R:1"));
  } else {
    kr_ragged_release(&records);
  }
  kr_free(arrays);
  kr_pool_release(&pool);
  return context->status;
}
