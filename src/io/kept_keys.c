#include "io/kept_keys.h"

#include "data/columns.h"
#include "data/names.h"
#include "data/normalize.h"
#include "data/number.h"
#include "data/record.h"
#include "data/states.h"

#include <strings.h>

bool kr_is_result_name(const kr_results *results, const char *name) {
  bool found = results->values && strncasecmp(name, "prediction", strlen("prediction")) == 0;
  for (int j = 0; j < results->extra_count; j++)
    found |= strcasecmp(name, results->extras[j].name) == 0;
  for (int64_t j = 0; j < kr_name_count(results->labels); j++)
    found |= strcasecmp(name, kr_name_at(results->labels, j)) == 0;
  return found;
}

json_t *kr_identifying_columns(const kr_data *data, const kr_results *results) {
  const kr_schema *schema = &data->schema;
  json_t *names = json_array();
  for (int64_t j = 0; j < kr_name_count(schema->columns); j++) {
    const char *name = kr_name_at(schema->columns, j);
    bool is_text = strcmp(kr_name_at(schema->kinds, j), "text") == 0, is_label = false;
    for (int64_t label = 0; label < kr_name_count(results->labels); label++)
      is_label |= strcasecmp(name, kr_name_at(results->labels, label)) == 0;
    if (!is_label &&
        (kr_is_index_name(name) || (schema->has_structures ? kr_is_state_name(name) : is_text)))
      json_array_append(names, json_array_get(schema->columns, (size_t)j));
  }
  return names;
}

/* Whether a reader would take this for a result, or pair it with one. */
static bool passes_for_result(const kr_results *results, const char *name) {
  kr_parsed_name parsed = kr_parse_name(name);
  const char *label = kr_name_at(results->labels, 0);
  bool has_energy =
      results->forces || results->atom_energies || (label && kr_is_energy_name(label));
  return kr_is_result_name(results, name) ||
         (has_energy && parsed.quantity && parsed.qualifier == KR_VALUE &&
          (!*parsed.method || kr_same_method(name, label)));
}

static json_t *rename_all(const kr_schema *schema, const json_t *names, const kr_results *results) {
  static const char *const dropped[] = {
      "Properties",       "Lattice", "pbc", "energy_unit",   "length_unit",
      "kernridge_format", "species", "pos", KR_UNUSED_ARRAY, nullptr};
  /* What we wrote before gives way to the new results. */
  bool is_ours = json_object_get(schema->lookup, "kernridge_format");
  json_t *written = json_array();
  for (int64_t j = 0; j < kr_name_count(names); j++) {
    const char *name = kr_name_at(names, j);
    bool collides = passes_for_result(results, name);
    json_array_append_new(written,
                          kr_is_one_of(name, dropped) || (collides && is_ours)
                              ? json_null()
                              : json_sprintf("%s%s", collides ? KR_INPUT_PREFIX : "", name));
  }
  return written;
}

kr_kept_keys kr_keep_keys(const kr_schema *schema, const kr_results *results) {
  /* An older features file does not tell which of its arrays are the atoms'. */
  return (kr_kept_keys){schema, rename_all(schema, schema->columns, results),
                        schema->atom_arrays ? rename_all(schema, schema->arrays, results)
                                            : nullptr};
}

void kr_kept_keys_release(kr_kept_keys *self) {
  json_decref(self->columns);
  json_decref(self->arrays);
}

/* Readers disagree on escapes in a name, so what would need one becomes an underscore. */
static void put_name(FILE *file, const char *name, const char *forbidden) {
  for (; *name; name++)
    fputc((unsigned char)*name < ' ' || strchr(forbidden, *name) ? '_' : *name, file);
}

void kr_put_key(FILE *file, const char *prefix, const char *key) {
  const char *quote = strpbrk(key, " \t,=\"'\\[]{}") ? "\"" : "";
  fprintf(file, " %s%s", quote, prefix);
  put_name(file, key, "=\"\\");
  fprintf(file, "%s=", quote);
}

/* The reader keeps a text's escapes, so only a bare quote needs a new one. */
static void put_text(FILE *file, const char *text) {
  const char *quote = !*text || strpbrk(text, " \t,=\"'\\[]{}") ? "\"" : "";
  fputs(quote, file);
  for (; *text; text++) {
    if (*text == '"' || *text == '\\')
      fputc('\\', file);
    text += *text == '\\' && text[1];
    fputc((unsigned char)*text < ' ' ? ' ' : *text, file);
  }
  fputs(quote, file);
}

/* One of a sample's arrays. */
typedef struct {
  const char *name; /* to write it under; NULL to leave it out */
  const double *values;
  int64_t length;
  char type; /* of an array of atoms; else zero */
} kept_array;

static kept_array array_of(const kr_kept_keys *self, const kr_sample *sample, int64_t index) {
  kept_array array = {.name = kr_name_at(self->arrays, index)};
  const char *shape = json_string_value(
      json_object_get(self->schema->atom_arrays, kr_name_at(self->schema->arrays, index)));
  if (!(array.values = kr_sample_values(sample, index, &array.length)))
    array.name = nullptr;
  if (shape && strchr("RILS", *shape) && array.length % sample->atom_count == 0)
    array.type = *shape;
  return array;
}

void kr_put_kept_properties(FILE *file, const kr_kept_keys *self, const kr_sample *sample) {
  for (int64_t i = 0; i < kr_name_count(self->arrays); i++) {
    kept_array array = array_of(self, sample, i);
    if (!array.name || !array.type)
      continue;
    fputc(':', file);
    put_name(file, array.name, ": =\"'\\[]{},");
    fprintf(file, ":%c:%ld", array.type, (long)(array.length / sample->atom_count));
  }
}

void kr_put_kept_pairs(FILE *file, const kr_kept_keys *self, const kr_sample *sample) {
  for (int64_t j = 0; j < kr_min(kr_name_count(self->columns), sample->column_count); j++) {
    int64_t text = kr_cell_text(sample->columns[j]);
    if (!kr_name_at(self->columns, j) || text == KR_CELL_MISSING)
      continue;
    kr_put_key(file, "", kr_name_at(self->columns, j));
    put_text(file, text >= 0 ? kr_name_at(self->schema->texts, text)
                             : kr_format_number(sample->columns[j]).text);
  }
  for (int64_t i = 0; i < kr_name_count(self->arrays); i++) {
    kept_array array = array_of(self, sample, i);
    if (!array.name || array.type)
      continue;
    kr_put_key(file, "", array.name);
    fputc('"', file);
    for (int64_t k = 0; k < array.length; k++)
      fprintf(file, k ? " %s" : "%s", kr_format_number(kr_number_cell(array.values[k])).text);
    fputc('"', file);
  }
}

void kr_put_kept_columns(FILE *file, const kr_kept_keys *self, const kr_sample *sample,
                         int64_t atom) {
  for (int64_t i = 0; i < kr_name_count(self->arrays); i++) {
    kept_array array = array_of(self, sample, i);
    int64_t width = array.name && array.type ? array.length / sample->atom_count : 0;
    for (int64_t k = atom * width; k < (atom + 1) * width; k++) {
      double value = array.values[k];
      fputc(' ', file);
      if (kr_cell_text(value) >= 0)
        put_name(file, kr_name_at(self->schema->texts, kr_cell_text(value)), " ");
      else
        fputs(array.type == 'L' ? (value != 0 ? "T" : "F") : kr_format_number(value).text, file);
    }
  }
}
