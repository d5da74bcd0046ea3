#include "represent/representation.h"

#include "base/choice.h"
#include "base/comm.h"
#include "data/columns.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

static const struct {
  const char *name;
  const kr_descriptor *descriptor;
} choices[] = {{"features", NULL},
               {"coulomb", &kr_coulomb},
               {"bob", &kr_bag_of_bonds},
               {"inverse-distance", &kr_inverse_distance}};

static bool parse_name(kr_context *context, const char *name, kr_representation *self) {
  for (const char *rest = name;; rest++) {
    char word[sizeof self->name];
    size_t length = strcspn(rest, "+"), used = strlen(self->name);
    snprintf(word, sizeof word, "%.*s", (int)length, rest);
    int choice = KR_CHOOSE(context, "representation", word, choices);
    if (choice < 0)
      return false;
    rest += length;
    if (strstr(self->name, choices[choice].name) ||
        (!choices[choice].descriptor && (used || *rest)))
      return kr_fail(context, KR_ERROR_ARGUMENT,
                     "cannot join '%s': only different representations of molecules join", name);
    snprintf(self->name + used, sizeof self->name - used, "%s%s", used ? "+" : "",
             choices[choice].name);
    if (choices[choice].descriptor)
      self->parts[self->part_count++] = choices[choice].descriptor;
    if (!*rest)
      return true;
  }
}

static int64_t joined_width(const kr_representation *self) {
  int64_t width = 0;
  for (int part = 0; part < self->part_count; part++)
    width += self->parts[part]->width(&self->composition);
  return width;
}

bool kr_representation_fixes_atoms(const kr_representation *self) {
  for (int part = 0; part < self->part_count; part++)
    if (self->parts[part]->needs_fixed_atoms)
      return true;
  return false;
}

/* Collective. The first structure's atomic numbers, then zeros. */
static void first_atoms(const kr_context *context, const kr_data *data,
                        double atoms[KR_MOST_ATOMS]) {
  memset(atoms, 0, KR_MOST_ATOMS * sizeof *atoms);
  if (data->samples.first == 0 && data->samples.local.count) {
    kr_sample first = kr_data_sample(data, 0);
    for (int64_t i = 0; i < kr_min(first.atom_count, KR_MOST_ATOMS); i++)
      atoms[i] = first.numbers[i];
  }
  kr_maximize(context, atoms, KR_MOST_ATOMS);
}

static bool has_atoms(const kr_sample *sample, const double atoms[KR_MOST_ATOMS]) {
  int64_t count = 0;
  while (count < kr_min(sample->atom_count, KR_MOST_ATOMS) &&
         sample->numbers[count] == atoms[count])
    count++;
  return count == sample->atom_count && (count == KR_MOST_ATOMS || atoms[count] == 0);
}

bool kr_same_atoms_throughout(const kr_context *context, const kr_data *data) {
  double atoms[KR_MOST_ATOMS];
  first_atoms(context, data, atoms);
  int64_t others = 0;
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    others += !has_atoms(&sample, atoms);
  }
  return kr_total(context, others) == 0;
}

bool kr_representation_check(kr_context *context, const kr_representation *self,
                             const kr_data *data, const kr_sample *sample) {
  return kr_check_molecule(context, data, sample, &self->composition) &&
         (!kr_representation_fixes_atoms(self) || has_atoms(sample, self->atoms) ||
          kr_fail_at(
              context, data, sample,
              "inverse-distance needs the atoms of the first training structure, in the same "
              "order; reorder them, or use the representation bob or coulomb"));
}

static bool require_structures(kr_context *context, const kr_representation *self,
                               const kr_data *data) {
  return data->schema.has_structures ||
         kr_fail(context, KR_ERROR_INPUT,
                 "%s holds no structures, which the representation %s needs", data->schema.source,
                 self->name);
}

bool kr_representation_fit(kr_context *context, const kr_data *data, const char *name,
                           const json_t *labels, const kr_options *options,
                           kr_representation *self) {
  if (!parse_name(context, name, self))
    return false;
  if (data->schema.has_structures)
    self->composition = kr_composition_survey(context, data);
  if (self->part_count) {
    if (!require_structures(context, self, data))
      return false;
    /* Features that `represent` stored keep their layout, also when --limit takes only some. */
    kr_representation stored = {0};
    if (kr_representation_from_json(data->schema.representation, &stored) &&
        strcmp(stored.name, self->name) == 0 &&
        stored.composition.element_count == self->composition.element_count)
      self->composition = stored.composition;
    kr_representation_release(&stored);
    first_atoms(context, data, self->atoms);
    for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
      kr_sample sample = kr_data_sample(data, i);
      if (sample.atom_count > KR_MOST_ATOMS)
        kr_check_molecule(context, data, &sample, &self->composition);
    }
    self->width = joined_width(self);
  } else if (data->schema.feature_count) {
    self->width = data->schema.feature_count;
  } else if (!data->schema.has_structures) {
    self->columns = kr_feature_names(context, data, labels, options);
    self->width = (int64_t)json_array_size(self->columns);
  }
  if (!self->width)
    kr_fail(context, KR_ERROR_INPUT,
            "%s gives no features in the representation %s; choose another", data->schema.source,
            self->name);
  return kr_agree(context);
}

void kr_representation_release(kr_representation *self) {
  json_decref(self->columns);
  *self = (kr_representation){0};
}

json_t *kr_representation_to_json(const kr_representation *self) {
  json_t *atoms = kr_representation_fixes_atoms(self) ? json_array() : NULL;
  for (int64_t i = 0; atoms && i < KR_MOST_ATOMS && self->atoms[i] != 0; i++)
    json_array_append_new(atoms, json_integer((json_int_t)self->atoms[i]));
  return json_pack("{ss sI so so* sO*}", "name", self->name, "width", (json_int_t)self->width,
                   "composition", kr_composition_to_json(&self->composition), "atoms", atoms,
                   "columns", self->columns);
}

bool kr_representation_from_json(json_t *json, kr_representation *self) {
  const char *name;
  json_int_t width;
  json_t *composition, *atoms = NULL, *columns = NULL, *entry;
  kr_context quiet = {0};
  size_t i;
  if (!json ||
      json_unpack(json, "{ss sI so s?o s?o}", "name", &name, "width", &width, "composition",
                  &composition, "atoms", &atoms, "columns", &columns) ||
      !parse_name(&quiet, name, self) || json_array_size(atoms) > KR_MOST_ATOMS ||
      !kr_composition_from_json(composition, &self->composition) ||
      (self->part_count && self->composition.most_atoms > KR_MOST_ATOMS))
    return false;
  self->width = width;
  self->columns = json_incref(columns);
  json_array_foreach(atoms, i, entry) {
    json_int_t number = json_integer_value(entry);
    if (number < 1 || number > KR_LAST_ELEMENT)
      return false;
    self->atoms[i] = (double)number;
  }
  json_array_foreach(columns, i, entry) {
    if (!json_is_string(entry))
      return false;
  }
  if (kr_representation_fixes_atoms(self) &&
      (int64_t)json_array_size(atoms) != self->composition.most_atoms)
    return false;
  return width > 0 && width == (self->part_count ? joined_width(self)
                                : columns        ? (int64_t)json_array_size(columns)
                                                 : width);
}

/* Molecules are described by all threads, this many features at a time. */
enum { SLAB = 1 << 17 };

static void describe_molecules(kr_context *context, const kr_representation *self,
                               const kr_data *data, int64_t first, int64_t count,
                               kr_feature_sink sink, void *user) {
  int64_t atoms = 0, slab = kr_min(count, kr_max(SLAB / self->width, context->threads));
  for (int64_t i = 0; i < count; i++) {
    kr_sample sample = kr_data_sample(data, first + i);
    if (!kr_representation_check(context, self, data, &sample))
      return;
    atoms = kr_max(atoms, sample.atom_count);
  }
  kr_pool pool = {0};
  double *scratch = KR_TAKE(context, &pool, double, atoms *(atoms + 3) * context->threads);
  double *features = KR_TAKE(context, &pool, double, slab * self->width);
  kr_overflow *overflows = KR_TAKE(context, &pool, kr_overflow, slab);
  for (int64_t done = 0; !context->status && done < count; done += slab) {
    int64_t taken = kr_min(slab, count - done);
#pragma omp parallel for if (taken > 16)
    for (int64_t i = 0; i < taken; i++) {
      kr_sample molecule = kr_data_sample(data, first + done + i);
      double *row = memset(features + i * self->width, 0, (size_t)self->width * sizeof *row);
      overflows[i] = (kr_overflow){0};
      for (int part = 0; part < self->part_count; part++) {
        self->parts[part]->compute(&self->composition, &molecule,
                                   scratch + atoms * (atoms + 3) * omp_get_thread_num(), row,
                                   &overflows[i]);
        row += self->parts[part]->width(&self->composition);
      }
    }
    for (int64_t i = 0; i < taken && !context->status; i++)
      sink(context, user, first + done + i, features + i * self->width, overflows[i]);
  }
  kr_pool_release(&pool);
}

static bool holds_features(const kr_representation *self, const kr_data *data) {
  json_t *mine = kr_representation_to_json(self);
  bool same = self->part_count ? json_equal(mine, data->schema.representation) : true;
  json_decref(mine);
  return same && data->schema.feature_count == self->width;
}

bool kr_representation_compute(kr_context *context, const kr_representation *self,
                               const kr_data *data, int64_t first, int64_t count,
                               kr_feature_sink sink, void *user) {
  if (holds_features(self, data)) {
    for (int64_t i = first; i < first + count && !context->status; i++)
      sink(context, user, i, kr_data_sample(data, i).features, (kr_overflow){0});
  } else if (self->part_count) {
    if (require_structures(context, self, data))
      describe_molecules(context, self, data, first, count, sink, user);
  } else if (self->columns && !data->schema.feature_count) {
    double *table = kr_allocate(context, data->samples.local.count * self->width, sizeof *table);
    if (kr_agree(context) &&
        kr_columns_read(context, data, self->columns, false, table, self->width))
      for (int64_t i = first; i < first + count && !context->status; i++)
        sink(context, user, i, table + i * self->width, (kr_overflow){0});
    kr_free(table);
  } else {
    kr_fail(
        context, KR_ERROR_INPUT,
        "%s has a matrix of %ld features, and the model needs %ld; give it data of the kind that "
        "it was trained on",
        data->schema.source, (long)data->schema.feature_count, (long)self->width);
  }
  return kr_agree(context);
}
