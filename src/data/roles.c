/* Which columns are the labels, and which the features. */
#include "data/columns.h"

#include "data/names.h"
#include "data/schema.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool is_kind(const kr_data *data, int64_t column, const char *kind) {
  return strcmp(kr_name_at(data->schema.kinds, column), kind) == 0;
}

/* Appends the column `name`, or else name[0], name[1], ... False if there is neither. */
static bool expand(const kr_data *data, const char *name, json_t *names) {
  const json_t *columns = data->schema.columns;
  int64_t column = kr_column_find(data, name);
  if (column >= 0)
    return json_array_append(names, json_array_get(columns, (size_t)column)) == 0;
  for (int i = 0;; i++) {
    char element[KR_MESSAGE_SIZE];
    snprintf(element, sizeof element, "%s[%d]", name, i);
    if ((column = kr_column_find(data, element)) < 0)
      return i > 0;
    json_array_append(names, json_array_get(columns, (size_t)column));
  }
}

const char *const kr_usual_labels[] = {"y",       "label",  "target", "labels",
                                       "targets", "energy", nullptr};

bool kr_is_coordinate(const kr_data *data, int64_t column) {
  const json_t *names = data->schema.columns;
  return data->schema.is_table && column > 0 && column + 1 < kr_name_count(names) &&
         strcasecmp(kr_name_at(names, column), "y") == 0 &&
         strcasecmp(kr_name_at(names, column - 1), "x") == 0;
}

static void add_label_by_name(const kr_data *data, json_t *labels) {
  if (data->schema.findings.label >= 0) {
    json_array_append(labels,
                      json_array_get(data->schema.columns, (size_t)data->schema.findings.label));
    return;
  }
  if (data->schema.has_structures && expand(data, "energy", labels))
    return;
  for (const char *const *name = kr_usual_labels; *name; name++) {
    /* Beside a number, a text called "label" names the row. */
    int64_t column = kr_column_find(data, *name);
    if ((column < 0 || name == kr_usual_labels || !is_kind(data, column, "text")) &&
        !kr_is_coordinate(data, column) && expand(data, *name, labels))
      return;
  }
}

static void add_last_column(const kr_data *data, json_t *labels) {
  int64_t column = kr_name_count(data->schema.columns) - 1;
  if (column >= 0 && !is_kind(data, column, "text"))
    json_array_append(labels, json_array_get(data->schema.columns, (size_t)column));
}

/* The one energy of structures, or the one column beside a matrix of features. */
static void add_only_candidate(const kr_data *data, json_t *labels) {
  json_t *numeric = kr_columns_of_kind(data, "number");
  for (int64_t j = 0; j < kr_name_count(numeric); j++)
    if (kr_is_energy_name(kr_name_at(numeric, j)) ||
        (!data->schema.has_structures && kr_name_count(numeric) == 1))
      json_array_append(labels, json_array_get(numeric, (size_t)j));
  /* Beside its energy, a method's free energy is no second candidate. */
  for (size_t j = 0; j < 2 && kr_name_count(labels) == 2; j++)
    if (kr_same_method(kr_name_at(labels, 0), kr_name_at(labels, 1)) &&
        strcasestr(kr_name_at(labels, (int64_t)j), "free"))
      json_array_remove(labels, j);
  if (kr_name_count(labels) > 1)
    json_array_clear(labels);
  json_decref(numeric);
}

static void add_attached_labels(const kr_data *data, json_t *labels) {
  json_t *attached = data->schema.attached;
  bool is_among = false;
  add_label_by_name(data, labels);
  for (int64_t j = 0; j < kr_name_count(attached); j++)
    is_among |= json_equal(json_array_get(labels, 0), json_array_get(attached, (size_t)j));
  if (!is_among)
    json_array_clear(labels);
  if (!is_among && kr_name_count(attached) == 1)
    json_array_extend(labels, attached);
}

/* Returns how the choice was made if the user should hear of it, else NULL. */
static const char *add_evident_labels(const kr_data *data, json_t *labels) {
  if (data->schema.attached) {
    add_attached_labels(data, labels);
    return nullptr;
  }
  add_label_by_name(data, labels);
  if (kr_name_count(labels))
    return data->schema.findings.label >= 0 ? "which the other columns determine" : nullptr;
  (data->schema.is_table ? add_last_column : add_only_candidate)(data, labels);
  return data->schema.is_table ? "the last column" : "the only candidate";
}

json_t *kr_evident_labels(const kr_data *data) {
  json_t *labels = json_array();
  add_evident_labels(data, labels);
  return labels;
}

json_t *kr_labels_by_name(const kr_data *data) {
  json_t *labels = json_array();
  add_label_by_name(data, labels);
  return labels;
}

static void fail_no_label(kr_context *context, const kr_data *data) {
  json_t *numeric = kr_columns_of_kind(data, "number");
  if (kr_name_count(numeric))
    kr_fail_in(context, &data->schema, 0, "no label is evident; name one with --label, from: %s",
               kr_format_names(numeric).text);
  else
    kr_fail_in(context, &data->schema, 0,
               "there is no label: the samples carry no numbers that --label could name%s",
               data->schema.has_structures ? "; add energy=VALUE to each comment line" : "");
  json_decref(numeric);
}

static void check_distinct(kr_context *context, const json_t *labels) {
  json_t *seen = json_object();
  for (int64_t i = 0; i < kr_name_count(labels); i++) {
    if (json_object_get(seen, kr_name_at(labels, i)))
      kr_fail(context, KR_ERROR_ARGUMENT, "--label names '%s' twice", kr_name_at(labels, i));
    json_object_set(seen, kr_name_at(labels, i), json_true());
  }
  json_decref(seen);
}

json_t *kr_label_names(kr_context *context, const kr_data *data, const kr_name_list *asked) {
  json_t *labels = json_array();
  for (int i = 0; asked && i < asked->count; i++)
    if (!expand(data, asked->names[i], labels))
      kr_fail_no_column(context, data, asked->names[i]);
  check_distinct(context, labels);
  if (!asked || !asked->count) {
    const char *reason = add_evident_labels(data, labels);
    if (!kr_name_count(labels))
      fail_no_label(context, data);
    else if (reason)
      kr_note(context, "the label is '%s', %s; --label names another", kr_name_at(labels, 0),
              reason);
  }
  if (context->status == KR_OK)
    return labels;
  json_decref(labels);
  return nullptr;
}

static bool is_listed(const kr_data *data, const char *const *names, int64_t count,
                      int64_t column) {
  for (int64_t i = 0; i < count; i++)
    if (names[i] && kr_column_find(data, names[i]) == column)
      return true;
  return false;
}

bool kr_is_label_or_ignored(const kr_data *data, const json_t *labels, const kr_options *options,
                            int64_t column) {
  for (int64_t i = 0; i < kr_name_count(labels); i++)
    if (kr_column_find(data, kr_name_at(labels, i)) == column)
      return true;
  return is_listed(data, options->ignored.names, options->ignored.count, column) ||
         is_listed(data, options->baselines.names, options->baselines.count, column);
}

bool kr_has_other_role(const kr_data *data, const json_t *labels, const kr_options *options,
                       int64_t column) {
  return kr_is_label_or_ignored(data, labels, options, column) ||
         is_listed(data, (const char *[]){options->weight, options->group}, 2, column);
}

/* The columns that have another role, as the keys of an object. */
static json_t *reserved_columns(kr_context *context, const kr_data *data, const json_t *labels,
                                const kr_options *options) {
  static const char *const fitted_baselines[] = {"none", "mean", "elements", nullptr};
  const kr_findings *found = &data->schema.findings;
  json_t *names = json_array(), *reserved = json_pack("{sb}", KR_INDEX_COLUMN, true);
  for (int64_t i = 0; i < kr_name_count(labels); i++)
    expand(data, kr_name_at(labels, i), names);
  json_array_extend(names, data->schema.attached);
  if (found->row_number >= 0)
    json_array_append(names, json_array_get(data->schema.columns, (size_t)found->row_number));
  for (int i = 0; i < found->weight_key_count; i++)
    json_array_append(names,
                      json_array_get(data->schema.columns, (size_t)found->weight_keys[i].column));
  if (options->weight)
    expand(data, options->weight, names);
  if (options->group)
    expand(data, options->group, names);
  for (int i = 0; i < options->baselines.count; i++)
    if (!kr_is_one_of(options->baselines.names[i], fitted_baselines))
      expand(data, options->baselines.names[i], names);
  for (int i = 0; i < options->ignored.count; i++)
    if (!expand(data, options->ignored.names[i], names))
      kr_fail_no_column(context, data, options->ignored.names[i]);
  for (int64_t i = 0; i < kr_name_count(names); i++)
    json_object_set(reserved, kr_name_at(names, i), json_true());
  json_decref(names);
  return reserved;
}

json_t *kr_feature_names(kr_context *context, const kr_data *data, const json_t *labels,
                         const kr_options *options) {
  json_t *reserved = reserved_columns(context, data, labels, options);
  json_t *features = json_array(), *skipped = json_array();
  for (int64_t j = 0; j < kr_name_count(data->schema.columns); j++)
    if (!json_object_get(reserved, kr_name_at(data->schema.columns, j)))
      json_array_append(is_kind(data, j, "number") ? features : skipped,
                        json_array_get(data->schema.columns, (size_t)j));
  if (!kr_name_count(features))
    kr_fail_in(context, &data->schema, 0,
               "no column of numbers is left to be a feature; the file has: %s",
               kr_format_names(data->schema.columns).text);
  else if (kr_name_count(skipped))
    kr_warn(context, "columns without numbers are not features: %s", kr_format_names(skipped).text);
  if (data->schema.findings.row_number >= 0)
    kr_warn(context,
            "the column '%s' numbers the rows, so it is no feature; --as-given makes it one",
            kr_name_at(data->schema.columns, data->schema.findings.row_number));
  json_decref(skipped);
  json_decref(reserved);
  if (kr_agree(context))
    return features;
  json_decref(features);
  return nullptr;
}

json_t *kr_likely_labels(kr_context *context, const kr_data *data, const kr_options *options) {
  kr_context alone = kr_context_alone(context);
  json_t *labels = kr_label_names(&alone, data, &options->labels);
  kr_pass_on_trouble(context, &alone);
  return labels;
}
