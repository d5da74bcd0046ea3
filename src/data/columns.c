/* Finding columns and arrays by name, and reading their values. */
#include "data/columns.h"

#include "base/comm.h"
#include "base/lists.h"
#include "base/memory.h"
#include "data/names.h"
#include "data/number.h"
#include "data/record.h"
#include "data/schema.h"

#include <stdio.h>
#include <strings.h>

/* The one name that matches `wanted`, or -1. */
static int64_t find_only(const json_t *names, const char *wanted,
                         bool (*matches)(const char *name, const char *wanted)) {
  int64_t found = -1, count = 0;
  for (int64_t i = 0; i < kr_name_count(names); i++)
    if (matches(kr_name_at(names, i), wanted)) {
      found = i;
      count++;
    }
  return count == 1 ? found : -1;
}

static bool equals(const char *name, const char *wanted) {
  return strcasecmp(name, wanted) == 0;
}

int64_t kr_column_find(const kr_data *data, const char *name) {
  json_t *index = json_object_get(data->schema.lookup, name);
  return index ? json_integer_value(index) : find_only(data->schema.columns, name, equals);
}

int64_t kr_array_find(const kr_data *data, const char *name) {
  for (int64_t i = 0; i < kr_name_count(data->schema.arrays); i++)
    if (strcmp(kr_name_at(data->schema.arrays, i), name) == 0)
      return i;
  return find_only(data->schema.arrays, name, equals);
}

bool kr_is_plain_forces_name(const char *name) {
  return kr_is_one_of(name, (const char *[]){"forces", "force", nullptr});
}

int64_t kr_forces_find(const kr_data *data) {
  const char *chosen = json_string_value(data->schema.forces);
  return chosen ? kr_array_find(data, chosen) : kr_likeliest_array(data, nullptr, KR_FORCES, true);
}

int64_t kr_virial_find(const kr_data *data) {
  const kr_findings *found = &data->schema.findings;
  return found->virial >= 0 ? found->virial : found->stress;
}

const double *kr_sample_values(const kr_sample *sample, int64_t array, int64_t *length) {
  for (int64_t at = 0; at < sample->array_length; at += 2 + *length) {
    *length = (int64_t)sample->arrays[at + 1];
    if (sample->arrays[at] == (double)array)
      return sample->arrays + at + 2;
  }
  *length = 0;
  return nullptr;
}

const double *kr_sample_array(const kr_sample *sample, int64_t array, int64_t length) {
  int64_t found;
  const double *values = kr_sample_values(sample, array, &found);
  return found == length ? values : nullptr;
}

json_t *kr_columns_of_kind(const kr_data *data, const char *kind) {
  json_t *names = json_array();
  for (int64_t j = 0; j < kr_name_count(data->schema.columns); j++)
    if (strcmp(kr_name_at(data->schema.kinds, j), kind) == 0)
      json_array_append(names, json_array_get(data->schema.columns, (size_t)j));
  return names;
}

static const char *column_word(const kr_data *data) {
  return data->schema.has_structures ? "key" : "column";
}

bool kr_fail_no_column(kr_context *context, const kr_data *data, const char *name) {
  if (find_only(data->schema.arrays, name, equals) >= 0)
    return kr_fail_in(context, &data->schema, 0,
                      "'%s' is an array, but one number for each sample is needed", name);
  return kr_fail_in(context, &data->schema, 0, "there is no %s '%s'; the file has: %s",
                    column_word(data), name, kr_format_names(data->schema.columns).text);
}

static bool fail_on_cell(kr_context *context, const kr_data *data, const kr_sample *sample,
                         int64_t column) {
  const char *name = kr_name_at(data->schema.columns, column), *word = column_word(data);
  double cell = kr_sample_cell(sample, column);
  int64_t text = kr_cell_text(cell);
  if (text == KR_CELL_MISSING)
    return kr_fail_at(context, data, sample,
                      "the value of %s '%s' is missing; fill it in, remove the sample or, for a "
                      "label, use --skip-missing",
                      word, name);
  if (text == KR_CELL_NUMBER)
    return kr_fail_at(context, data, sample,
                      "%s '%s' is %s, not a finite number; correct it, remove the sample or, for a "
                      "label, use --skip-missing",
                      word, name, isnan(cell) ? "NaN" : "infinite");
  return kr_fail_at(context, data, sample,
                    "%s '%s' holds the text '%.60s', not a number; correct it%s", word, name,
                    kr_name_at(data->schema.texts, text),
                    data->schema.is_table ? ", or leave a feature out with --ignore" : "");
}

bool kr_columns_read(kr_context *context, const kr_data *data, const json_t *names,
                     bool allow_missing, double *values, int64_t stride) {
  int64_t count = kr_name_count(names);
  int64_t *columns = kr_allocate(context, count, sizeof *columns);
  for (int64_t j = 0; columns && j < count; j++)
    if ((columns[j] = kr_column_find(data, kr_name_at(names, j))) < 0) {
      kr_fail_no_column(context, data, kr_name_at(names, j));
      break;
    }
  for (int64_t i = 0; columns && context->status == KR_OK && i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    for (int64_t j = 0; j < count; j++) {
      double cell = kr_sample_cell(&sample, columns[j]);
      if (!isfinite(cell) && !(allow_missing && isnan(cell) && kr_cell_text(cell) < 0))
        fail_on_cell(context, data, &sample, columns[j]);
      values[i * stride + j] = kr_number_cell(cell);
    }
  }
  kr_free(columns);
  return kr_agree(context);
}

/* Gives every rank the 8-byte values that each has filled in for its own samples. */
static void share_values(const kr_context *context, const kr_sharded *samples, void *values) {
  for (int rank = 0; rank < context->ranks; rank++)
    kr_broadcast(context, (char *)values + 8 * samples->starts[rank],
                 8 * (size_t)(samples->starts[rank + 1] - samples->starts[rank]), rank);
}

bool kr_column_gather(kr_context *context, const kr_data *data, const char *name,
                      bool allow_missing, double *values) {
  json_t *names = json_pack("[o]", kr_json_text(name, strlen(name)));
  bool ok = kr_columns_read(context, data, names, allow_missing, values + data->samples.first, 1);
  if (ok)
    share_values(context, &data->samples, values);
  json_decref(names);
  return ok;
}

void kr_cells_gather(const kr_context *context, const kr_data *data, int64_t column,
                     double *cells) {
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    cells[data->samples.first + i] = kr_sample_cell(&sample, column);
  }
  share_values(context, &data->samples, cells);
}

json_t *kr_column_groups(kr_context *context, const kr_data *data, const char *name,
                         int64_t *groups) {
  int64_t column = kr_column_find(data, name);
  if (column < 0)
    kr_fail_no_column(context, data, name);
  double *cells = kr_allocate(context, kr_data_count(data), sizeof *cells);
  json_t *names = json_array(), *lookup = json_object();
  if (kr_agree(context)) {
    kr_cells_gather(context, data, column, cells);
    for (int64_t i = 0; i < kr_data_count(data) && context->status == KR_OK; i++) {
      int64_t text = kr_cell_text(cells[i]);
      kr_number_text number;
      const char *group = text >= 0 ? kr_name_at(data->schema.texts, text) : "(missing)";
      if (text == KR_CELL_NUMBER) {
        number = kr_format_number(cells[i] + 0.0); /* -0 joins 0 */
        group = number.text;
      }
      groups[i] = kr_intern(context, names, lookup, group, strlen(group));
    }
  }
  kr_free(cells);
  json_decref(lookup);
  if (kr_agree(context))
    return names;
  json_decref(names);
  return nullptr;
}

bool kr_mark_group(kr_context *context, const kr_data *data, const char *rule, bool *marks) {
  const char *equals = strchr(rule, '='), *value = equals ? equals + 1 : rule;
  kr_word key = {KR_USUAL_GROUP_KEY};
  if (equals)
    snprintf(key.text, sizeof key.text, "%.*s", (int)(equals - rule), rule);
  int64_t *groups = kr_allocate(context, data->samples.total, sizeof *groups);
  json_t *names = kr_agree(context) ? kr_column_groups(context, data, key.text, groups) : nullptr;
  double number;
  kr_number_text plain = kr_parse_number(value, value + strlen(value), '.', &number)
                             ? kr_format_number(number + 0.0)
                             : (kr_number_text){};
  int64_t group = kr_name_count(names) - 1;
  while (group >= 0 && strcmp(kr_name_at(names, group), *plain.text ? plain.text : value) != 0)
    group--;
  if (names && group < 0)
    kr_fail(context, KR_ERROR_INPUT, "no sample of %s has %s=%s; its values are: %s",
            data->schema.source, key.text, value, kr_format_names(names).text);
  for (int64_t i = 0; group >= 0 && i < data->samples.total; i++)
    marks[i] |= groups[i] == group;
  json_decref(names);
  kr_free(groups);
  return group >= 0;
}
