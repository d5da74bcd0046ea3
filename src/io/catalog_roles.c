/* What the names and shapes of a user's arrays mean. */
#include "io/catalog.h"

#include "data/columns.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "data/units.h"

#include <stdio.h>
#include <strings.h>

/* A wider array that has no role is not split into columns, unless it is named as labels are. */
enum { MAX_SPLIT_WIDTH = 4096 };

/* In order of preference; a name of one letter must match in case, unless both cases are listed. */
static const char *const role_names[KR_COLUMNS][8] = {
    [KR_FEATURES] = {"X", "x", "features", "descriptors", "representations", "inputs"},
    [KR_POSITIONS] = {"R", "coords", "positions", "coordinates", "pos", "xyz", "conformations"},
    [KR_NUMBERS] = {"nuclear_charges", "z", "Z", "numbers", "atomic_numbers", "species"},
    [KR_ATOM_COUNTS] = {"N", "natoms", "n_atoms", "num_atoms"},
    [KR_CELL] = {"cell", "cells", "lattice", "lattices", "box"},
    [KR_PBC] = {"pbc"}};
static const char *const energy_names[] = {"energy", "energies", "E", nullptr};
static const char *const force_names[] = {"forces", "force", "F", nullptr};
static const char *const label_names[] = {"y",      "Y",       "label", "labels",
                                          "target", "targets", nullptr};

typedef struct {
  kr_context *context;
  const kr_catalog *catalog;
  kr_use *uses;
  kr_schema *schema;
  const kr_entry *main; /* the positions, else the features */
  int64_t samples, atoms;
} reading;

static const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static bool matches(const char *path, const char *name) {
  return (name[1] ? strcasecmp : strcmp)(base_name(path), name) == 0;
}

static bool matches_any(const char *path, const char *const *names) {
  while (*names && !matches(path, *names))
    names++;
  return *names != nullptr;
}

bool kr_entry_holds_positions(const kr_entry *entry) {
  return entry->dimensions == 3 && entry->shape[2] == 3 &&
         matches_any(entry->path, role_names[KR_POSITIONS]);
}

bool kr_entry_holds_cells(const kr_entry *entry) {
  return matches_any(entry->path, role_names[KR_CELL]);
}

static bool is_beside_main(const reading *self, const char *path) {
  size_t length = (size_t)(base_name(path) - path);
  return self->main && base_name(self->main->path) == self->main->path + length &&
         strncmp(path, self->main->path, length) == 0;
}

/* The unused entry with the best of these names, and of those the one beside the main array. */
static kr_use *find(const reading *self, const char *const *names, int least_dimensions) {
  kr_use *found = nullptr;
  for (; *names && !found; names++)
    for (kr_use *use = self->uses; use < self->uses + self->catalog->count; use++) {
      const char *path = use->entry->path;
      if (use->role != KR_UNUSED || use->entry->dimensions < least_dimensions ||
          !matches(path, *names))
        continue;
      if (found && !self->main &&
          (!use->entry->identity || use->entry->identity != found->entry->identity))
        kr_fail_in(self->context, self->schema, 0,
                   "there are several sets of samples, such as %s and %s; name one as FILE:GROUP",
                   found->entry->path, path);
      if (!found || is_beside_main(self, path))
        found = use;
    }
  return found;
}

typedef struct {
  char text[128];
} shape_text;

static shape_text format_shape(const kr_entry *entry) {
  shape_text shape = {""};
  for (int i = 0, used = 0; i < entry->dimensions; i++)
    used += snprintf(shape.text + used, sizeof shape.text - (size_t)used, "%s%lld", i ? " x " : "",
                     (long long)entry->shape[i]);
  return shape;
}

static bool fail_on_shape(const reading *self, const kr_entry *entry, const char *needed) {
  return kr_fail_in(
      self->context, self->schema, 0,
      "'%s' has the shape %s, which does not fit the %lld samples of '%s' (%s): it must be %s",
      entry->path, format_shape(entry).text, (long long)self->samples, self->main->path,
      format_shape(self->main).text, needed);
}

static bool assign(const reading *self, kr_use *use, kr_role role, bool is_shared) {
  *use = (kr_use){use->entry, role, is_shared, kr_entry_size(use->entry, !is_shared)};
  return use->entry->is_whole ||
         kr_fail_in(self->context, self->schema, 0,
                    "'%s' claims the shape %s, which is more than the file holds; it is truncated, "
                    "or was never filled",
                    use->entry->path, format_shape(use->entry).text);
}

/* Takes the entry of a role, if there is one: `width` values for each sample, or for all. */
static bool assign_sized(const reading *self, kr_role role, int64_t width, const char *needed) {
  kr_use *use = find(self, role_names[role], 1);
  if (!use)
    return true;
  bool is_each = use->entry->shape[0] == self->samples && kr_entry_size(use->entry, 1) == width;
  if (!is_each && kr_entry_size(use->entry, 0) != width)
    return fail_on_shape(self, use->entry, needed);
  return assign(self, use, role, !is_each);
}

static bool take_structures(reading *self, kr_use *positions) {
  const kr_entry *entry = positions->entry;
  self->atoms = entry->shape[1];
  self->schema->has_structures = true;
  if (entry->dimensions != 3 || entry->shape[2] != 3 || !self->atoms || self->atoms > KR_MAX_ATOMS)
    return fail_on_shape(self, entry, "samples x atoms x 3");
  return assign(self, positions, KR_POSITIONS, false) &&
         assign_sized(self, KR_NUMBERS, self->atoms, "atoms, or samples x atoms") &&
         assign_sized(self, KR_ATOM_COUNTS, 1, "one count for each sample") &&
         assign_sized(self, KR_CELL, 9, "3 x 3, or samples x 3 x 3") &&
         assign_sized(self, KR_PBC, 3, "3, or samples x 3");
}

static bool take_features(const reading *self, kr_use *features) {
  self->schema->feature_count = kr_entry_size(features->entry, 1);
  if (features->entry->shape[0] != self->samples || !self->schema->feature_count ||
      self->schema->feature_count > INT32_MAX)
    return fail_on_shape(self, features->entry, "samples x features");
  return assign(self, features, KR_FEATURES, false);
}

/* The one matrix that is not labels, whatever its name. */
static kr_use *find_only_matrix(const reading *self) {
  kr_use *found = nullptr;
  for (kr_use *use = self->uses; use < self->uses + self->catalog->count; use++)
    if (use->entry->dimensions == 2 && use->entry->shape[1] != 1 &&
        !matches_any(use->entry->path, label_names)) {
      if (found || matches_any(use->entry->path, role_names[KR_POSITIONS]))
        return nullptr;
      found = use;
    }
  return found;
}

static void fail_without_samples(const reading *self) {
  json_t *names = json_array(), *reason;
  const char *path;
  for (int64_t i = 0; i < self->catalog->count; i++) {
    const kr_entry *entry = self->catalog->entries + i;
    json_array_append_new(names, json_sprintf("%s (%s)", entry->path, format_shape(entry).text));
  }
  json_object_foreach(self->catalog->skipped, path, reason) {
    json_array_append_new(names, json_sprintf("%s (%s)", path, json_string_value(reason)));
  }
  kr_fail_in(self->context, self->schema, 0,
             "found neither features (X or features: samples x features) nor structures (R or "
             "positions: samples x atoms x 3, with z or numbers); the arrays are: %s",
             kr_format_names(names).text);
  json_decref(names);
}

static bool take_given_features(reading *self) {
  kr_use *use = self->uses;
  while (use->entry->path != self->catalog->features)
    use++;
  self->main = use->entry;
  self->samples = self->main->shape[0];
  return take_features(self, use);
}

static bool take_main_arrays(reading *self) {
  if (self->catalog->features)
    return take_given_features(self);
  kr_use *positions = find(self, role_names[KR_POSITIONS], 3);
  self->main = positions ? positions->entry : nullptr;
  bool has_structures = positions && find(self, role_names[KR_NUMBERS], 1);
  self->main = has_structures ? self->main : nullptr;
  kr_use *features = find(self, role_names[KR_FEATURES], has_structures ? 2 : 1);
  if (!positions && !features)
    features = find_only_matrix(self);
  if (!has_structures && features)
    self->main = features->entry;
  if (!self->main) {
    fail_without_samples(self);
    return false;
  }
  self->samples = self->main->shape[0];
  return (!has_structures || take_structures(self, positions)) &&
         (!features || take_features(self, features));
}

static void add_column(const reading *self, const char *name, const char *alias) {
  int64_t column = kr_name_count(self->schema->columns);
  if (column == KR_MAX_COLUMNS)
    kr_fail_in(self->context, self->schema, 0, "there are more than %d columns", KR_MAX_COLUMNS);
  else if (kr_schema_column(self->context, self->schema, name, strlen(name)) != column)
    kr_fail_in(self->context, self->schema, 0, "two arrays are named '%s'; rename one", name);
  else if (!json_object_get(self->schema->lookup, alias))
    json_object_set_new(self->schema->lookup, alias, json_integer(column));
}

static bool take_columns(const reading *self, kr_use *use, const char *name) {
  if (!assign(self, use, KR_COLUMNS, false))
    return false;
  if (use->width == 1)
    add_column(self, name, use->entry->path);
  for (int64_t j = 0; use->width > 1 && j < use->width && !self->context->status; j++) {
    char element[KR_MESSAGE_SIZE], alias[KR_MESSAGE_SIZE];
    snprintf(element, sizeof element, "%s[%lld]", name, (long long)j);
    snprintf(alias, sizeof alias, "%s[%lld]", use->entry->path, (long long)j);
    add_column(self, element, alias);
  }
  return self->context->status == KR_OK;
}

static bool is_tensor(const char *name) {
  return strcasestr(name, "stress") || strcasestr(name, "virial");
}

static bool take_array(const reading *self, kr_use *use, const char *name) {
  char key[KR_MESSAGE_SIZE];
  snprintf(key, sizeof key, "%s units", use->entry->path);
  self->schema->array_units = self->schema->array_units ? self->schema->array_units : json_object();
  json_object_set(self->schema->array_units, name, json_object_get(self->catalog->texts, key));
  json_array_append_new(self->schema->arrays, kr_json_text(name, strlen(name)));
  bool is_shared = use->entry->dimensions == 1;
  bool of_atoms = use->entry->shape[!is_shared] == self->atoms && !is_tensor(name);
  if (of_atoms)
    json_object_set_new(
        self->schema->atom_arrays, name,
        json_sprintf("R:%ld", (long)(kr_entry_size(use->entry, !is_shared) / self->atoms)));
  return assign(self, use, of_atoms ? KR_ATOM_ARRAY : KR_ARRAY, is_shared);
}

/* An array goes by its last name, or by its whole path if arrays in other groups share that. */
static json_t *count_base_names(const kr_catalog *catalog) {
  json_t *counts = json_object();
  for (int64_t i = 0; i < catalog->count; i++) {
    const char *name = base_name(catalog->entries[i].path);
    json_object_set_new(counts, name,
                        json_integer(json_integer_value(json_object_get(counts, name)) + 1));
  }
  return counts;
}

static bool take_other_arrays(const reading *self) {
  bool has_structures = self->schema->has_structures, ok = true;
  const kr_use *label = find(self, has_structures ? energy_names : label_names, 1);
  const kr_use *forces = has_structures ? find(self, force_names, 2) : nullptr;
  json_t *counts = count_base_names(self->catalog);
  for (kr_use *use = self->uses; ok && use < self->uses + self->catalog->count; use++) {
    const kr_entry *entry = use->entry;
    const char *name = base_name(entry->path);
    if (json_integer_value(json_object_get(counts, name)) > 1 && !is_beside_main(self, entry->path))
      name = entry->path;
    int64_t width = kr_entry_size(entry, 1);
    bool is_each = use->role == KR_UNUSED && entry->shape[0] == self->samples && width > 0;
    bool is_column = is_each && (entry->dimensions <= 2 || width == 1);
    if (use == label && !is_column)
      ok = fail_on_shape(self, entry, "one row for each sample");
    else if (use == forces && width > 1 &&
             !(is_each && entry->shape[1] == self->atoms && width == 3 * self->atoms))
      ok = fail_on_shape(self, entry, "that of the positions");
    else if (use == label)
      ok = take_columns(self, use, has_structures ? "energy" : name);
    else if (is_each && has_structures && is_tensor(name) && (width == 6 || width == 9))
      ok = take_array(self, use, name);
    else if (has_structures && use->role == KR_UNUSED && matches(name, "masses") &&
             (entry->dimensions == 1 ? entry->shape[0] : is_each * width) == self->atoms)
      ok = take_array(self, use, "masses");
    else if (is_column && width <= (self->catalog->is_group ? 1 : MAX_SPLIT_WIDTH) &&
             entry->is_whole)
      ok = take_columns(self, use, name);
    else if (is_each && has_structures && entry->dimensions == 3 && entry->shape[2] == 3)
      ok = take_array(self, use, use == forces ? "forces" : name);
  }
  json_decref(counts);
  return ok;
}

/* The array that is asked for, or else all that are as long as the likeliest. */
static bool take_labels(reading *self) {
  const kr_catalog *catalog = self->catalog;
  const kr_use *likeliest = find(self, label_names, 1);
  likeliest = likeliest ? likeliest : find(self, energy_names, 1);
  self->main = likeliest ? likeliest->entry : catalog->count ? catalog->entries : nullptr;
  for (int64_t i = 0; i < catalog->count; i++)
    self->main = catalog->entries[i].path == catalog->features ? catalog->entries + i : self->main;
  if (!self->main)
    return kr_fail_in(self->context, self->schema, 0,
                      "there is no array of numbers; save the labels as floats");
  self->samples = self->main->shape[0];
  for (kr_use *use = self->uses; use < self->uses + catalog->count; use++)
    if ((use->entry == self->main || (!catalog->features && use->entry->shape[0] == self->samples &&
                                      use->entry->dimensions == 1)) &&
        !take_columns(self, use,
                      matches_any(use->entry->path, energy_names) ? "energy"
                      : catalog->count == 1 && matches(use->entry->path, "X")
                          ? "y"
                          : base_name(use->entry->path)))
      return false;
  return true;
}

static void take_units(const reading *self) {
  static const char *const energy[] = {"energy_unit",    "e_unit",  "energy units",
                                       "energies units", "E units", nullptr};
  static const char *const length[] = {"length_unit", "r_unit", nullptr};
  const char *path;
  json_t *text;
  json_object_foreach(self->catalog->texts, path, text) {
    size_t main_length = strlen(self->main->path);
    bool of_positions = self->atoms && strncmp(path, self->main->path, main_length) == 0 &&
                        strcmp(path + main_length, " units") == 0;
    bool of_an_energy = kr_has_extension(path, (const char *[]){" units", nullptr}) &&
                        kr_is_energy_name(base_name(path)) &&
                        kr_energy_unit(json_string_value(text));
    if (of_an_energy || matches_any(path, energy))
      kr_schema_state_energy_unit(self->context, self->schema, 0, json_string_value(text));
    else if (of_positions || matches_any(path, length))
      kr_schema_state_length_unit(self->context, self->schema, 0, json_string_value(text));
  }
}

static bool has_entry_beside(const kr_catalog *catalog, const char *path,
                             const char *const *names) {
  size_t length = (size_t)(base_name(path) - path);
  for (const kr_entry *entry = catalog->entries; entry < catalog->entries + catalog->count; entry++)
    if (strncmp(entry->path, path, length) == 0 && matches_any(entry->path, names))
      return true;
  return false;
}

static bool is_wanted(const kr_catalog *catalog, const char *path, bool is_unreadable,
                      const kr_options *options) {
  const char *name = base_name(path);
  bool names_label = options->labels.count || options->label_file;
  bool has_label =
      has_entry_beside(catalog, "", label_names) || has_entry_beside(catalog, "", energy_names);
  for (int i = 0; i < options->labels.count; i++)
    if (strcasecmp(options->labels.names[i], name) == 0)
      return !has_entry_beside(catalog, path, (const char *[]){name, nullptr});
  if (matches_any(path, label_names) || matches_any(path, energy_names))
    return !names_label && !options->skip_forces && (is_unreadable || !has_label);
  if (matches_any(path, force_names))
    return !options->skip_forces && !options->forces && !options->gradients;
  /* Text is often called `species`, and a scalar `N`. */
  for (int role = 0; role < KR_COLUMNS; role++)
    if (matches_any(path, role_names[role]))
      return is_unreadable ||
             (role == KR_FEATURES && !has_entry_beside(catalog, path, role_names[role]) &&
              !has_entry_beside(catalog, path, role_names[KR_POSITIONS]));
  return is_unreadable && !options->skip_forces &&
         (is_tensor(name) || strcasestr(name, "force") || strcasestr(name, "gradient") ||
          (!names_label && !has_label));
}

void kr_check_skipped(kr_context *context, const kr_catalog *catalog, const char *prefix,
                      bool joins, const kr_options *options, const kr_schema *schema) {
  const char *path;
  json_t *value;
  json_object_foreach(catalog->skipped, path, value) {
    const char *reason = json_string_value(value);
    bool is_unreadable = strcmp(reason, KR_NOT_NUMBERS) != 0 && !strstr(reason, "pickled");
    if (strncmp(path, prefix, strlen(prefix)) != 0 || context->status)
      continue;
    /* Among groups to join, a broken link may be one more. */
    if ((joins && strcmp(reason, KR_BROKEN_LINK) == 0) ||
        (!json_object_get(catalog->texts, path) &&
         is_wanted(catalog, path, is_unreadable, options)))
      kr_fail_in(context, schema, 0, "'%s' cannot be read: %s", path, reason);
    else if (is_unreadable && !joins)
      kr_warn(context, "%s: '%s' is skipped: %s", schema->source, path, reason);
  }
}

int64_t kr_catalog_interpret(kr_context *context, const kr_catalog *catalog, kr_use *uses,
                             kr_schema *schema) {
  reading self = {.context = context, .catalog = catalog, .uses = uses, .schema = schema};
  for (int64_t i = 0; i < catalog->count; i++)
    uses[i] = (kr_use){.entry = catalog->entries + i, .role = KR_UNUSED};
  if (catalog->holds_labels ? take_labels(&self)
                            : take_main_arrays(&self) && take_other_arrays(&self))
    take_units(&self);
  return context->status == KR_OK ? self.samples : -1;
}
