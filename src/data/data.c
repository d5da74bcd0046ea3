/* The life of a data set: its start, its selections and its end. */
#include "data/data.h"

#include "base/comm.h"
#include "base/memory.h"
#include "base/random.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "data/units.h"

int64_t kr_data_count(const kr_data *data) {
  return data->samples.total;
}

void kr_data_destroy(kr_data **data) {
  if (!*data)
    return;
  kr_schema_release(&(*data)->schema);
  kr_sharded_release(&(*data)->samples);
  kr_free(*data);
  *data = nullptr;
}

kr_sample kr_data_sample(const kr_data *data, int64_t index) {
  return kr_sample_view(&data->samples.local, index, data->schema.feature_count);
}

double kr_formula_key(const kr_sample *sample) {
  uint64_t sum = 0;
  for (int64_t atom = 0; atom < sample->atom_count; atom++)
    sum += kr_hash(0, (uint64_t)sample->numbers[atom]);
  return kr_uniform(sum, 0);
}

bool kr_fail_at(kr_context *context, const kr_data *data, const kr_sample *sample,
                const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  kr_vfail_in(context, &data->schema, sample->place, format, arguments);
  va_end(arguments);
  return false;
}

static bool keep_if_agreed(kr_context *context, kr_data **data) {
  if (!kr_agree(context))
    kr_data_destroy(data);
  return *data != nullptr;
}

/* Collective. Data of this schema, without samples. */
static bool create_empty(kr_context *context, const kr_schema *schema, kr_data **data) {
  *data = kr_allocate(context, 1, sizeof **data);
  if (*data)
    kr_schema_copy(context, schema, &(*data)->schema);
  return keep_if_agreed(context, data);
}

kr_data *kr_data_start(kr_context *context, const char *source, const kr_options *options) {
  kr_schema schema = {
      .source = (char *)source,
      .place = "sample",
      .findings = {.stress = -1, .virial = -1, .label = -1, .row_number = -1, .lowest = -1}};
  kr_energy_unit_option(context, options->energy_unit, &schema.energy_unit);
  kr_length_unit_option(context, options->length_unit, &schema.length_in_angstrom);
  if (options->limit < 0)
    kr_fail(context, KR_ERROR_ARGUMENT, "--limit must be positive, not %lld",
            (long long)options->limit);
  kr_data *data;
  if (create_empty(context, &schema, &data)) {
    data->schema.columns = json_array();
    data->schema.lookup = json_object();
    data->schema.arrays = json_array();
    data->schema.texts = json_array();
    data->schema.atom_arrays = json_object();
  }
  return data;
}

static void classify_columns(kr_context *context, kr_data *data) {
  enum { EMPTY, TEXT, NUMBER };
  json_t *names = json_pack("[sss]", "empty", "text", "number");
  int64_t count = kr_name_count(data->schema.columns);
  double *kinds = kr_allocate(context, count, sizeof *kinds);
  if (kr_agree(context)) {
    for (int64_t i = 0; i < data->samples.local.count; i++) {
      kr_sample sample = kr_data_sample(data, i);
      for (int64_t j = 0; j < sample.column_count; j++) {
        int64_t text = kr_cell_text(sample.columns[j]);
        if (kinds[j] != NUMBER && text != KR_CELL_MISSING)
          kinds[j] = text == KR_CELL_NUMBER ? NUMBER : TEXT;
      }
    }
    kr_maximize(context, kinds, count);
    json_decref(data->schema.kinds);
    data->schema.kinds = json_array();
    for (int64_t j = 0; j < count; j++)
      if (json_array_append(data->schema.kinds, json_array_get(names, (size_t)kinds[j])))
        kr_fail(context, KR_ERROR_MEMORY, "out of memory for the list of columns");
  }
  kr_free(kinds);
  json_decref(names);
}

static void survey(const kr_context *context, kr_data *data) {
  if (data->schema.has_structures)
    data->composition = kr_composition_survey(context, &data->samples);
}

bool kr_data_finish(kr_context *context, kr_data **data, bool in_angstrom) {
  kr_schema *schema = &(*data)->schema;
  kr_sharded *samples = &(*data)->samples;
  if (kr_sharded_join(context, samples)) {
    if (!samples->total)
      kr_fail_in(context, schema, 0, "there are no samples: the input is empty");
    schema->assumes_angstrom = !schema->length_in_angstrom;
    if (schema->assumes_angstrom)
      schema->length_in_angstrom = 1;
    if (!in_angstrom && schema->length_in_angstrom != 1)
      for (int64_t i = 0; i < samples->local.count; i++)
        kr_record_scale(&samples->local, i, schema->length_in_angstrom);
    classify_columns(context, *data);
    survey(context, *data);
  }
  return keep_if_agreed(context, data);
}

bool kr_data_select(kr_context *context, const kr_data *data, const int64_t *order, int64_t count,
                    kr_data **selection) {
  return kr_data_deal(context, data, order, count, context, selection);
}

bool kr_data_replicate(kr_context *context, const kr_data *data, const int64_t *order,
                       int64_t count, kr_data **copy) {
  kr_context alone = kr_context_alone(context);
  return kr_data_deal(context, data, order, count, &alone, copy);
}

bool kr_data_deal(kr_context *context, const kr_data *data, const int64_t *order, int64_t count,
                  kr_context *team, kr_data **copy) {
  int64_t first = kr_share_start(count, team->rank, team->ranks);
  int64_t end = kr_share_start(count, team->rank + 1, team->ranks);
  if (create_empty(context, &data->schema, copy) &&
      (order ? kr_sharded_fetch(context, &data->samples, order + first, end - first,
                                &(*copy)->samples.local)
             : kr_sharded_fetch_run(context, &data->samples, first, end - first,
                                    &(*copy)->samples.local)) &&
      !kr_sharded_join(team, &(*copy)->samples))
    kr_fail_as(context, team);
  if (keep_if_agreed(context, copy))
    survey(team, *copy);
  return *copy != nullptr;
}

static uint64_t hash_sample(const kr_schema *schema, const kr_sample *sample, uint64_t hash) {
  hash = kr_hash_numbers(hash, sample->numbers, sample->atom_count);
  hash = kr_hash_numbers(hash, sample->positions, 3 * sample->atom_count);
  hash = kr_hash_numbers(hash + (uint64_t)sample->periodic, sample->cell, sample->cell ? 9 : 0);
  hash = kr_hash_numbers(hash, sample->features, schema->feature_count);
  hash = kr_hash_numbers(hash, sample->arrays, sample->array_length);
  for (int64_t j = 0; j < sample->column_count; j++) {
    int64_t text = kr_cell_text(sample->columns[j]);
    if (text != KR_CELL_MISSING)
      hash = text == KR_CELL_NUMBER
                 ? kr_hash_numbers(hash + (uint64_t)j, sample->columns + j, 1)
                 : kr_hash_text(hash + (uint64_t)j, kr_name_at(schema->texts, text));
  }
  return hash;
}

int64_t kr_data_fingerprint(const kr_context *context, const kr_data *data) {
  enum { BITS = 40 }; /* so that the sum over any ranks fits */
  const kr_schema *schema = &data->schema;
  uint64_t names = kr_hash_text(kr_hash_numbers(0, &schema->length_in_angstrom, 1),
                                schema->energy_unit ? schema->energy_unit : ""),
           sum = 0, mask = (1UL << BITS) - 1;
  for (int64_t j = 0; j < kr_name_count(schema->columns); j++)
    names = kr_hash_text(names + 1, kr_name_at(schema->columns, j));
  for (int64_t j = 0; j < kr_name_count(schema->arrays); j++)
    names = kr_hash_text(names + 2, kr_name_at(schema->arrays, j));
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    sum += hash_sample(schema, &sample, kr_hash(names, (uint64_t)(data->samples.first + i)));
  }
  return kr_total(context, (int64_t)(sum & mask)) & (int64_t)mask;
}

int64_t *kr_data_atom_starts(kr_context *context, kr_pool *pool, const kr_data *data) {
  const kr_sharded *samples = &data->samples;
  int64_t *starts = KR_TAKE(context, pool, int64_t, samples->total + 1);
  double *counts = kr_allocate(context, samples->total, sizeof *counts);
  bool ok = kr_agree(context);
  for (int64_t i = 0; ok && i < samples->local.count; i++)
    counts[samples->first + i] = (double)kr_data_sample(data, i).atom_count;
  if (ok)
    kr_sum(context, counts, samples->total);
  for (int64_t i = 0; ok && i < samples->total; i++)
    starts[i + 1] = starts[i] + (int64_t)counts[i];
  kr_free(counts);
  return ok ? starts : nullptr;
}

bool kr_data_append(kr_context *context, kr_data *data, const kr_sample *sample) {
  if (data->schema.has_structures && (sample->atom_count < 1 || sample->atom_count > KR_MAX_ATOMS))
    return kr_fail_at(context, data, sample, "a structure has %lld atoms; it needs 1 to %d",
                      (long long)sample->atom_count, KR_MAX_ATOMS);
  for (int64_t i = 0; i < sample->atom_count; i++)
    if (!kr_is_whole(sample->numbers[i], 1, KR_LAST_ELEMENT))
      return kr_fail_at(context, data, sample,
                        "atom %lld is an unknown element, %g: atomic numbers go from 1 to %d",
                        (long long)i + 1, sample->numbers[i], KR_LAST_ELEMENT);
  int64_t bad = kr_first_nonfinite(sample->positions, 3 * sample->atom_count);
  if (bad >= 0)
    return kr_fail_at(context, data, sample,
                      "the position of atom %lld is NaN or infinite; correct or remove the sample",
                      (long long)bad / 3 + 1);
  if (sample->cell && !kr_all_finite(sample->cell, 9))
    return kr_fail_at(context, data, sample,
                      "the cell is NaN or infinite; correct or remove the sample");
  bad = kr_first_nonfinite(sample->features, data->schema.feature_count);
  if (bad >= 0)
    return kr_fail_at(context, data, sample,
                      "feature %lld is NaN or infinite; correct or remove the sample",
                      (long long)bad + 1);
  return kr_sample_append(context, &data->samples.local, sample, data->schema.feature_count);
}

bool kr_fail_new_element(kr_context *context, const kr_data *data, const kr_sample *sample,
                         int number) {
  return kr_fail_at(context, data, sample,
                    "element %s was not in the training data; train on structures that have it",
                    kr_element_symbol(number));
}

bool kr_fail_coincident(kr_context *context, const kr_data *data, const kr_sample *sample,
                        int64_t atom, int64_t other) {
  return kr_fail_at(context, data, sample,
                    "atoms %ld and %ld are coincident; correct or remove this structure",
                    (long)atom + 1, (long)other + 1);
}
