#include "data/schema.h"

#include "data/names.h"
#include "data/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

kr_location kr_locate(const kr_schema *schema, int64_t place) {
  const json_t *part = json_array_get(schema->parts, (size_t)(place / KR_PART_STEP));
  return part ? (kr_location){kr_name_at(part, 0), kr_name_at(part, 1), place % KR_PART_STEP}
              : (kr_location){schema->source, schema->place, place};
}

bool kr_vfail_in(kr_context *context, const kr_schema *schema, int64_t place, const char *format,
                 va_list arguments) {
  char cause[KR_MESSAGE_SIZE];
  vsnprintf(cause, sizeof cause, format, arguments);
  if (!place)
    return kr_fail(context, KR_ERROR_INPUT, "%s: %s", schema->source, cause);
  kr_location at = kr_locate(schema, place);
  return kr_fail(context, KR_ERROR_INPUT, "%s, %s %lld: %s", at.source, at.word,
                 (long long)at.place, cause);
}

bool kr_fail_in(kr_context *context, const kr_schema *schema, int64_t place, const char *format,
                ...) {
  va_list arguments;
  va_start(arguments, format);
  kr_vfail_in(context, schema, place, format, arguments);
  va_end(arguments);
  return false;
}

int64_t kr_schema_column(kr_context *context, kr_schema *schema, const char *name, size_t length) {
  return kr_intern(context, schema->columns, schema->lookup, name, length);
}

/* `stated` and `earlier` are standard names, or NULL. */
static bool check_unit(kr_context *context, const kr_schema *schema, int64_t place,
                       const char *quantity, const char *choices, const char *spelling,
                       const char *stated, const char *earlier) {
  if (!stated)
    return kr_fail_in(context, schema, place, "unknown %s unit '%.40s': use %s", quantity, spelling,
                      choices);
  return !earlier || earlier == stated ||
         kr_fail_in(context, schema, place,
                    "the %s unit is %s, but --%s-unit or an earlier part of the file says %s; a "
                    "file has one unit, and the option is for files that state none",
                    quantity, stated, quantity, earlier);
}

static bool states_nothing(const char *spelling) {
  return !spelling || kr_is_one_of(spelling, (const char *[]){"", "unknown", "none", nullptr});
}

bool kr_schema_state_energy_unit(kr_context *context, kr_schema *schema, int64_t place,
                                 const char *spelling) {
  const char *earlier = schema->energy_unit;
  if ((earlier && spelling && strcmp(earlier, spelling) == 0) || states_nothing(spelling))
    return true;
  schema->energy_unit = kr_energy_unit(spelling);
  return check_unit(context, schema, place, "energy", KR_ENERGY_UNITS, spelling,
                    schema->energy_unit, earlier);
}

bool kr_schema_state_length_unit(kr_context *context, kr_schema *schema, int64_t place,
                                 const char *spelling) {
  const char *earlier = kr_length_unit_name(schema->length_in_angstrom);
  if (states_nothing(spelling))
    return true;
  schema->length_in_angstrom = kr_length_unit(spelling);
  return check_unit(context, schema, place, "length", KR_LENGTH_UNITS, spelling,
                    kr_length_unit_name(schema->length_in_angstrom), earlier);
}

json_t *kr_schema_to_json(const kr_schema *schema) {
  return json_pack(
      "{sO sO* sO* sO* sO* sO sO sO sb sb ss? ss?}", "columns", schema->columns, "atom_arrays",
      schema->atom_arrays, "forces", schema->forces, "attached", schema->attached, "array_units",
      schema->array_units, "lookup", schema->lookup, "arrays", schema->arrays, "texts",
      schema->texts, "structures", schema->has_structures, "table", schema->is_table, "energy_unit",
      schema->energy_unit, "length_unit", kr_length_unit_name(schema->length_in_angstrom));
}

static bool holds_names(const json_t *names) {
  for (int64_t i = 0; i < kr_name_count(names); i++)
    if (!kr_name_at(names, i))
      return false;
  return json_is_array(names);
}

static bool indexes_names(json_t *lookup, const json_t *names) {
  const char *name;
  json_t *index;
  json_object_foreach(lookup, name, index) {
    if (!json_is_integer(index) || !kr_name_at(names, json_integer_value(index)))
      return false;
  }
  return json_is_object(lookup);
}

static void take(json_t **field, json_t *description, const char *key) {
  json_t *value = json_incref(json_object_get(description, key));
  json_decref(*field);
  *field = value;
}

bool kr_schema_from_json(kr_context *context, kr_schema *schema, json_t *description) {
  take(&schema->columns, description, "columns");
  take(&schema->lookup, description, "lookup");
  take(&schema->arrays, description, "arrays");
  take(&schema->texts, description, "texts");
  take(&schema->atom_arrays, description, "atom_arrays");
  take(&schema->forces, description, "forces");
  take(&schema->attached, description, "attached");
  take(&schema->array_units, description, "array_units");
  schema->has_structures = json_is_true(json_object_get(description, "structures"));
  schema->is_table = json_is_true(json_object_get(description, "table"));
  if (!holds_names(schema->columns) || !holds_names(schema->arrays) ||
      !holds_names(schema->texts) || (schema->attached && !holds_names(schema->attached)) ||
      !indexes_names(schema->lookup, schema->columns))
    return kr_fail_in(context, schema, 0, "the description is damaged; write the file again");
  const char *energy = json_string_value(json_object_get(description, "energy_unit"));
  const char *length = json_string_value(json_object_get(description, "length_unit"));
  return kr_schema_state_energy_unit(context, schema, 0, energy) &&
         kr_schema_state_length_unit(context, schema, 0, length);
}

static void visit_lists(const kr_schema *schema, void (*visit)(json_t *)) {
  json_t *lists[] = {schema->columns,         schema->arrays,
                     schema->texts,           schema->lookup,
                     schema->kinds,           schema->representation,
                     schema->array_units,     schema->parts,
                     schema->forces,          schema->attached,
                     schema->atom_arrays,     schema->findings.placeholders,
                     schema->findings.ranges, schema->findings.extensive};
  for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
    visit(lists[i]);
}

static void share(json_t *list) {
  json_incref(list);
}

bool kr_schema_copy(kr_context *context, const kr_schema *schema, kr_schema *copy) {
  *copy = *schema;
  visit_lists(copy, share);
  copy->source = strdup(schema->source);
  return copy->source || kr_fail(context, KR_ERROR_MEMORY, "out of memory for a file's name");
}

void kr_schema_release(kr_schema *schema) {
  visit_lists(schema, json_decref);
  free(schema->source);
  *schema = (kr_schema){};
}
