#include "data/join.h"

#include "base/comm.h"
#include "data/columns.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "data/units.h"

static const char *kind_of(const kr_schema *schema) {
  return schema->has_structures ? "structures" : schema->is_table ? "a table" : "a matrix";
}

static const char *length_unit_of(const kr_schema *schema) {
  return kr_length_unit_name(schema->length_in_angstrom);
}

static bool check_alike(kr_context *context, const kr_schema *whole, const kr_schema *part) {
  const char *first = kr_name_at(json_array_get(whole->parts, 0), 0);
  if (kind_of(whole) != kind_of(part) || whole->feature_count != part->feature_count)
    return kr_fail_in(context, part, 0,
                      "this holds %s with %ld stored features, and %s holds %s with %ld; join only "
                      "files of one kind",
                      kind_of(part), (long)part->feature_count, first, kind_of(whole),
                      (long)whole->feature_count);
  if (whole->representation != part->representation &&
      !json_equal(whole->representation, part->representation))
    return kr_fail_in(
        context, part, 0,
        "its features are not laid out as those of %s; represent the structures together", first);
  bool same_energy = whole->energy_unit == part->energy_unit;
  const char *units[] = {same_energy ? length_unit_of(part) : part->energy_unit,
                         same_energy ? length_unit_of(whole) : whole->energy_unit};
  return units[0] == units[1] ||
         kr_fail_in(context, part, 0,
                    "the %s unit is %s, and that of %s is %s; convert one, or give --%s-unit for "
                    "the files that state none",
                    same_energy ? "length" : "energy", units[0] ? units[0] : "unknown", first,
                    units[1] ? units[1] : "unknown", same_energy ? "length" : "energy");
}

/* Forces that are called just that are the same array in every part. */
static const char *joined_name(const char *array) {
  return kr_is_plain_forces_name(array) ? "forces" : array;
}

static void adopt(kr_schema *whole, const kr_schema *first) {
  whole->has_structures = first->has_structures;
  whole->is_table = first->is_table;
  whole->feature_count = first->feature_count;
  whole->representation = json_incref(first->representation);
  whole->energy_unit = first->energy_unit;
  whole->length_in_angstrom = first->length_in_angstrom;
  whole->assumes_angstrom = first->assumes_angstrom;
  whole->forces =
      first->forces ? json_string(joined_name(json_string_value(first->forces))) : nullptr;
  whole->attached = json_incref(first->attached);
  whole->array_units = json_object();
  whole->parts = json_array();
}

/* Where a part's columns, arrays and texts are among the whole's. */
typedef struct {
  int64_t *columns, *arrays, *texts;
} translation;

static int64_t *match_texts(kr_context *context, kr_pool *pool, kr_joiner *self,
                            const kr_schema *part) {
  int64_t *places = KR_TAKE(context, pool, int64_t, kr_name_count(part->texts));
  for (int64_t i = 0; places && i < kr_name_count(part->texts); i++) {
    const char *text = kr_name_at(part->texts, i);
    places[i] =
        kr_intern(context, self->whole->schema.texts, self->text_lookup, text, strlen(text));
  }
  return places;
}

/* A name in another letter case is the same column, unless the part has both. */
static int64_t *match_columns(kr_context *context, kr_pool *pool, kr_data *whole,
                              const kr_schema *part) {
  int64_t *places = KR_TAKE(context, pool, int64_t, kr_name_count(part->columns));
  bool is_first = !json_array_size(whole->schema.parts);
  for (int64_t i = 0; places && i < kr_name_count(part->columns); i++) {
    const char *name = kr_name_at(part->columns, i);
    places[i] = is_first ? -1 : kr_column_find(whole, name);
    const json_t *taken =
        places[i] < 0 ? nullptr
                      : json_object_get(part->lookup, kr_name_at(whole->schema.columns, places[i]));
    bool is_remark = !is_first && part->has_structures &&
                     kr_name_count(whole->schema.columns) >= KR_MOST_KEYS_OF_TEXT &&
                     strcmp(kr_name_at(part->kinds, i), "number") != 0;
    if ((places[i] < 0 && !is_remark) || (taken && json_integer_value(taken) != i))
      places[i] = kr_schema_column(context, &whole->schema, name, strlen(name));
  }
  if (!is_first && part->has_structures &&
      kr_name_count(whole->schema.columns) > kr_max(KR_MOST_KEYS, kr_name_count(part->columns)))
    kr_fail_in(context, part, 0,
               "with this file there are more than %d different keys; give them the same names in "
               "every file",
               KR_MOST_KEYS);
  if (is_first)
    json_object_update_missing(whole->schema.lookup, part->lookup);
  return places;
}

/* An array keeps one unit. */
static int64_t *match_arrays(kr_context *context, kr_pool *pool, kr_joiner *self,
                             const kr_schema *part) {
  kr_schema *whole = &self->whole->schema;
  int64_t *places = KR_TAKE(context, pool, int64_t, kr_name_count(part->arrays));
  for (int64_t i = 0; places && i < kr_name_count(part->arrays); i++) {
    const char *name = kr_name_at(part->arrays, i);
    json_t *unit = json_object_get(part->array_units, name);
    int64_t known = kr_name_count(whole->arrays);
    name = joined_name(name);
    places[i] = kr_intern(context, whole->arrays, self->array_lookup, name, strlen(name));
    json_t *earlier = json_object_get(whole->array_units, name);
    if (places[i] < known && unit != earlier && !json_equal(unit, earlier))
      kr_fail_in(context, part, 0,
                 "the unit of '%s' is %s here, and %s before; state the same one in each", name,
                 unit ? json_string_value(unit) : "not stated",
                 earlier ? json_string_value(earlier) : "not stated");
    json_object_set(whole->array_units, name, unit);
    json_object_set(whole->atom_arrays, name,
                    json_object_get(part->atom_arrays, kr_name_at(part->arrays, i)));
  }
  return places;
}

static void append_translated(kr_context *context, kr_joiner *self, translation places,
                              kr_sample sample) {
  const kr_schema *schema = &self->whole->schema;
  const kr_sample given = sample;
  sample.place += KR_PART_STEP * kr_name_count(schema->parts);
  sample.column_count = 0;
  for (int64_t j = 0; j < given.column_count; j++)
    sample.column_count = kr_max(sample.column_count, places.columns[j] + 1);
  double *cells = kr_allocate(context, sample.column_count + sample.array_length, sizeof *cells);
  if (!cells)
    return;
  double *arrays =
      memcpy(cells + sample.column_count, given.arrays, (size_t)given.array_length * sizeof *cells);
  for (int64_t j = 0; j < sample.column_count; j++)
    cells[j] = kr_text_cell(KR_CELL_MISSING);
  for (int64_t j = 0; j < given.column_count; j++) {
    int64_t text = kr_cell_text(given.columns[j]);
    if (places.columns[j] >= 0)
      cells[places.columns[j]] = text >= 0 ? kr_text_cell(places.texts[text]) : given.columns[j];
  }
  for (int64_t at = 0; at < given.array_length; at++)
    if (kr_cell_text(arrays[at]) >= 0)
      arrays[at] = kr_text_cell(places.texts[kr_cell_text(arrays[at])]);
  for (int64_t at = 0; at < given.array_length; at += 2 + (int64_t)arrays[at + 1])
    arrays[at] = (double)places.arrays[(int64_t)arrays[at]];
  sample.columns = cells;
  sample.arrays = arrays;
  kr_sample_append(context, &self->records, &sample, schema->feature_count);
  kr_free(cells);
}

static void add_part(kr_context *context, kr_joiner *self, const kr_data *part) {
  kr_schema *whole = &self->whole->schema;
  const kr_schema *own = &part->schema;
  kr_pool pool = {};
  translation places = {match_columns(context, &pool, self->whole, own),
                        match_arrays(context, &pool, self, own),
                        match_texts(context, &pool, self, own)};
  self->indices = kr_grow(context, self->indices, self->records.count + part->samples.local.count,
                          sizeof(double));
  bool ok = places.columns && places.arrays && places.texts;
  for (int64_t i = 0; ok && !context->status && i < part->samples.local.count; i++) {
    self->indices[self->records.count] = (double)(self->total + part->samples.first + i);
    append_translated(context, self, places, kr_data_sample(part, i));
  }
  self->total += part->samples.total;

  if (own->parts)
    json_array_extend(whole->parts, own->parts);
  else
    json_array_append_new(
        whole->parts,
        json_pack("[os]", kr_json_text(own->source, strlen(own->source)), own->place));
  if (kr_name_count(whole->parts) > KR_MOST_PARTS_OF_DATA)
    kr_fail_in(context, whole, 0,
               "there are more than %d files or groups; gather the samples in fewer",
               KR_MOST_PARTS_OF_DATA);
  kr_pool_release(&pool);
}

bool kr_join_part(kr_context *context, kr_joiner *self, kr_data **part) {
  kr_schema *whole = &self->whole->schema;
  if (*part && !whole->parts) {
    adopt(whole, &(*part)->schema);
    self->array_lookup = json_object();
    self->text_lookup = json_object();
  }
  if (*part && check_alike(context, whole, &(*part)->schema))
    add_part(context, self, *part);
  kr_data_destroy(part);
  return kr_agree(context);
}

void kr_join_end(kr_context *context, kr_joiner *self) {
  kr_sharded dealt = {.local = self->records};
  kr_pool pool = {};
  double *places = KR_TAKE(context, &pool, double, self->total);
  int64_t *order = KR_TAKE(context, &pool, int64_t, self->total);
  if (kr_sharded_join(context, &dealt)) {
    for (int64_t i = 0; i < dealt.local.count; i++)
      places[(int64_t)self->indices[i]] = (double)(dealt.first + i);
    kr_sum(context, places, self->total);
    for (int64_t i = 0; i < self->total; i++)
      order[i] = (int64_t)places[i];
    kr_sharded_select(context, &dealt, order, self->total, &self->whole->samples);
  }
  if (self->whole->schema.assumes_angstrom)
    self->whole->schema.length_in_angstrom = 0;
  kr_sharded_release(&dealt);
  kr_pool_release(&pool);
  kr_free(self->indices);
  json_decref(self->array_lookup);
  json_decref(self->text_lookup);
}
