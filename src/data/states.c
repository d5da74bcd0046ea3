#include "data/states.h"

#include "base/comm.h"
#include "base/sort.h"
#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/number.h"
#include "data/record.h"

#include <stdio.h>

/* More values than this are a measurement, and no state. */
enum { MOST_STATES = 64 };

/* As kr_parse_name leaves them, so that total_charge is one too. */
static bool is_charge_name(const char *name) {
  static const char *const names[] = {"charge", "netcharge", "molecularcharge", "refcharge", "chrg",
                                      "q",      nullptr};
  return kr_is_one_of(kr_parse_name(name).method, names);
}

bool kr_is_state_name(const char *name) {
  static const char *const names[] = {
      "spin",      "refspin",   "multiplicity", "spinmultiplicity", "mult", "uhf",  "unpaired",
      "nunpaired", "spinstate", "chargestate",  "electronicstate",  "head", nullptr};
  kr_parsed_name parsed = kr_parse_name(name);
  return !parsed.quantity && !parsed.qualifier &&
         (is_charge_name(name) || kr_is_one_of(parsed.method, names));
}

/* A sample's state as a new JSON value. NULL if it has none. */
static json_t *state_of(const kr_data *data, const kr_sample *sample, int64_t column) {
  double cell = kr_sample_cell(sample, column);
  if (kr_cell_text(cell) >= 0)
    return json_string(kr_name_at(data->schema.texts, kr_cell_text(cell)));
  return isfinite(cell) ? json_real(round(1000 * cell) / 1000 + 0.0) : nullptr;
}

static kr_number_text show(const json_t *state) {
  kr_number_text text = kr_format_number(json_number_value(state));
  if (json_is_string(state))
    snprintf(text.text, sizeof text.text, "%s", json_string_value(state));
  return text;
}

static int64_t index_in(const json_t *list, const json_t *value) {
  for (size_t i = 0; i < json_array_size(list); i++)
    if (json_equal(json_array_get(list, i), value))
      return (int64_t)i;
  return -1;
}

/* Among charged structures, one without the key is neutral. */
static json_t *state_in_training(const kr_data *data, int64_t index, int64_t column) {
  kr_sample sample = kr_data_sample(data, index);
  json_t *state = state_of(data, &sample, column);
  return state || kr_is_free_atom(&sample) ||
                 !is_charge_name(kr_name_at(data->schema.columns, column))
             ? state
             : json_real(0);
}

/* NULL if they are no states: too many, or not multiples of a half. */
static json_t *list_values(kr_context *context, const kr_data *data, int64_t column) {
  json_t *own = json_array(), *all = json_array(), *value;
  for (int64_t i = 0; i < data->samples.local.count && json_array_size(own) <= MOST_STATES; i++)
    if ((value = state_in_training(data, i, column)) && index_in(own, value) < 0)
      json_array_append_new(own, value);
    else
      json_decref(value);
  bool are_states = true;
  for (int rank = 0; rank < context->ranks && are_states; rank++) {
    json_t *values = rank == context->rank ? json_incref(own) : nullptr;
    size_t i;
    are_states = kr_broadcast_json(context, &values, rank);
    json_array_foreach(values, i, value) {
      if (index_in(all, value) < 0)
        json_array_append(all, value);
      are_states &= fmod(json_number_value(value), 0.5) == 0 && json_array_size(all) <= MOST_STATES;
    }
    json_decref(values);
  }
  json_decref(own);
  if (are_states && json_array_size(all))
    return all;
  json_decref(all);
  return nullptr;
}

static bool check_formulas(kr_context *context, const kr_data *data, int64_t column,
                           const json_t *values) {
  const kr_sharded *samples = &data->samples;
  const char *name = kr_name_at(data->schema.columns, column);
  kr_pool pool = {};
  double *formulas = KR_TAKE(context, &pool, double, 2 * samples->total),
         *states = formulas + samples->total;
  int64_t *order = KR_TAKE(context, &pool, int64_t, samples->total), count = 0;
  bool ok = kr_agree(context);
  for (int64_t i = 0; ok && i < samples->local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    json_t *state = state_in_training(data, i, column);
    formulas[samples->first + i] = kr_formula_key(&sample);
    states[samples->first + i] = (double)index_in(values, state);
    json_decref(state);
  }
  if (ok)
    kr_sum(context, formulas, 2 * samples->total);
  for (int64_t i = 0; ok && i < samples->total; i++)
    if (states[i] >= 0)
      order[count++] = i;
  kr_sort_by_key(order, count, formulas);
  for (int64_t i = 1; i < count; i++) {
    int64_t one = order[i - 1], other = order[i], local = other - samples->first;
    if (formulas[one] != formulas[other] || states[one] == states[other])
      continue;
    if (local >= 0 && local < samples->local.count) {
      kr_sample sample = kr_data_sample(data, local);
      kr_number_text here = show(json_array_get(values, (size_t)states[other]));
      kr_fail_at(context, data, &sample,
                 "this has %s=%s, and an earlier structure of its formula %s=%s; a model would "
                 "average the two. "
                 "Train one for each with --only %s=%s or, if the positions tell them apart, add "
                 "--ignore %s",
                 name, here.text, name, show(json_array_get(values, (size_t)states[one])).text,
                 name, here.text, name);
    }
    break;
  }
  kr_pool_release(&pool);
  return kr_agree(context);
}

json_t *kr_list_states(kr_context *context, const kr_data *data, const json_t *labels,
                       const kr_options *options) {
  json_t *states = json_object();
  for (int64_t j = 0; j < kr_name_count(data->schema.columns) && !context->status; j++) {
    const char *name = kr_name_at(data->schema.columns, j);
    if (!kr_is_state_name(name) || kr_is_label_or_ignored(data, labels, options, j))
      continue;
    json_t *values = list_values(context, data, j);
    if (json_array_size(values) > 1)
      check_formulas(context, data, j, values);
    json_object_set_new(states, name, values);
  }
  if (kr_agree(context))
    return states;
  json_decref(states);
  return nullptr;
}

bool kr_check_states(kr_context *context, const kr_data *data, const json_t *states) {
  const char *name;
  json_t *values;
  json_object_foreach((json_t *)states, name, values) {
    int64_t column = kr_column_find(data, name);
    for (int64_t i = 0; column >= 0 && i < data->samples.local.count && !context->status; i++) {
      kr_sample sample = kr_data_sample(data, i);
      json_t *state = state_of(data, &sample, column);
      if (state && index_in(values, state) < 0)
        kr_fail_at(context, data, &sample,
                   "this has %s=%s, and the model knows only structures with %s=%s%s; use a model "
                   "of this state, "
                   "or leave these out with --only",
                   name, show(state).text, name, show(json_array_get(values, 0)).text,
                   json_array_size(values) > 1 ? " and others" : "");
      json_decref(state);
    }
  }
  return kr_agree(context);
}
