#include "represent/representation.h"

#include "base/choice.h"
#include "base/comm.h"
#include "data/columns.h"
#include "data/extensive.h"
#include "data/names.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
  const char *name;
  const kr_descriptor *descriptor;
} choices[] = {{"features", nullptr},
               {"coulomb", &kr_coulomb},
               {"bob", &kr_bag_of_bonds},
               {"inverse-distance", &kr_inverse_distance},
               {"fchl19", nullptr}};

static bool parse_name(kr_context *context, const char *name, kr_representation *self) {
  if ((self->is_atomic = kr_names_fchl19(name)))
    return snprintf(self->name, sizeof self->name, "fchl19%s", name + strcspn(name, ":")) <
               KR_LONGEST_NAME - 1 ||
           kr_fail(context, KR_ERROR_ARGUMENT, "the settings of fchl19 are too long");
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
                     "cannot join '%s': only different representations of whole molecules join",
                     name);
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

bool kr_is_surface(const kr_representation *self) {
  return self->part_count == 1 && self->parts[0] == &kr_inverse_distance;
}

bool kr_names_symmetry_file(const kr_options *options) {
  return options->symmetry && strcasecmp(options->symmetry, "auto") != 0 &&
         strcasecmp(options->symmetry, "none") != 0;
}

static bool fixes_atoms(const kr_representation *self) {
  for (int part = 0; part < self->part_count; part++)
    if (self->parts[part]->needs_fixed_atoms)
      return true;
  return false;
}

static bool fail_no_structures(kr_context *context, const kr_representation *self,
                               const kr_data *data) {
  return kr_fail(context, KR_ERROR_INPUT,
                 "%s holds no structures, which the representation %s needs", data->schema.source,
                 self->name);
}

bool kr_representation_check(kr_context *context, const kr_representation *self,
                             const kr_data *data, const kr_sample *sample, int32_t *order) {
  if (!data->schema.has_structures)
    return fail_no_structures(context, self, data);
  if (self->is_atomic)
    return kr_fchl19_check(context, &self->fchl19, data, sample, nullptr);
  return kr_check_molecule(context, data, sample, &self->composition) &&
         (!self->molecule.atoms ||
          kr_molecule_match(context, &self->molecule, data, sample, order));
}

static bool fit_descriptors(kr_context *context, const kr_data *data, const char *symmetry,
                            kr_representation *self) {
  /* Features that `represent` stored keep their layout, also when --limit takes only some. */
  kr_representation stored = {};
  if (kr_representation_from_json(context, data->schema.representation, &stored) &&
      !fixes_atoms(self) && strcmp(stored.name, self->name) == 0 &&
      stored.composition.element_count == self->composition.element_count)
    self->composition = stored.composition;
  kr_representation_release(&stored);
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (sample.atom_count < 1 || sample.atom_count > KR_MOST_ATOMS || sample.periodic)
      kr_representation_check(context, self, data, &sample, nullptr);
  }
  self->width = joined_width(self);
  return kr_agree(context) &&
         (!fixes_atoms(self) ||
          kr_molecule_find(context, data, kr_is_surface(self) ? symmetry : "none",
                           &self->molecule));
}

static bool fit_atoms(kr_context *context, const kr_data *data, const json_t *labels,
                      const kr_options *options, kr_representation *self) {
  bool mean = kr_name_count(labels) && !kr_is_sum(data, labels, 0, options);
  bool for_forces = options->fit
                        ? strcasestr(options->fit, "force") || strcasestr(options->fit, "virial") ||
                              strcasestr(options->fit, "stress")
                        : !mean && (kr_forces_find(data) >= 0 || kr_virial_find(data) >= 0);
  if (!data->schema.has_structures)
    return fail_no_structures(context, self, data);
  if (!kr_fchl19_parse(context, self->name, for_forces, mean, &self->composition, &self->fchl19))
    return false;
  self->width = kr_fchl19_width(&self->fchl19);
  return !self->composition.periodic || kr_core_fit(context, &self->fchl19, data, &self->core);
}

bool kr_representation_fit(kr_context *context, const kr_data *data, const char *name,
                           const json_t *labels, const kr_options *options,
                           kr_representation *self) {
  if (!parse_name(context, name, self))
    return false;
  const char *symmetry = options->symmetry ? options->symmetry : "auto";
  if (!kr_is_surface(self) && kr_names_symmetry_file(options))
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "--symmetry takes auto or none or, with the representation inverse-distance, a "
                   "file; not '%s'",
                   symmetry);
  if (data->schema.has_structures)
    self->composition = kr_composition_survey(context, data);
  if (kr_describes_structures(self)) {
    if (!(self->is_atomic ? fit_atoms(context, data, labels, options, self)
                          : fit_descriptors(context, data, symmetry, self)))
      return false;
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
  kr_molecule_release(&self->molecule);
  *self = (kr_representation){};
}

json_t *kr_representation_to_json(const kr_representation *self) {
  json_t *molecule = self->molecule.atoms ? kr_molecule_to_json(&self->molecule) : nullptr;
  json_t *json = json_pack(
      "{ss sI so so* sO*}", "name", self->name, "width", (json_int_t)self->width, "composition",
      kr_composition_to_json(&self->composition), "molecule", molecule, "columns", self->columns);
  if (self->is_atomic)
    json_object_update_new(json,
                           json_pack("{so so}", "settings", kr_fchl19_full_name(&self->fchl19),
                                     "core", kr_core_to_json(&self->core, self->fchl19.kinds)));
  return json;
}

static bool unpack(kr_context *quiet, json_t *json, kr_representation *self) {
  const char *name;
  json_int_t width;
  json_t *composition, *molecule = nullptr, *columns = nullptr, *entry;
  size_t i;
  if (!json ||
      json_unpack(json, "{ss sI so s?o s?o}", "name", &name, "width", &width, "composition",
                  &composition, "molecule", &molecule, "columns", &columns) ||
      !parse_name(quiet, name, self) ||
      !kr_composition_from_json(composition, &self->composition) ||
      (self->part_count && self->composition.most_atoms > KR_MOST_ATOMS))
    return false;
  self->width = width;
  const char *settings = json_string_value(json_object_get(json, "settings"));
  if (self->is_atomic)
    return settings &&
           kr_fchl19_parse(quiet, settings, false, false, &self->composition, &self->fchl19) &&
           self->fchl19.kinds && width == kr_fchl19_width(&self->fchl19) &&
           kr_core_from_json(json_object_get(json, "core"), self->fchl19.kinds, &self->core);
  self->columns = json_incref(columns);
  json_array_foreach(columns, i, entry) {
    if (!json_is_string(entry))
      return false;
  }
  if (fixes_atoms(self) && (!kr_molecule_from_json(quiet, molecule, &self->molecule) ||
                            self->molecule.atoms != self->composition.most_atoms))
    return false;
  return width > 0 && width == (self->part_count ? joined_width(self)
                                : columns        ? (int64_t)json_array_size(columns)
                                                 : width);
}

bool kr_representation_from_json(kr_context *context, json_t *json, kr_representation *self) {
  kr_context quiet = kr_context_alone(context);
  bool ok = unpack(&quiet, json, self);
  return kr_pass_on_trouble(context, &quiet) && ok;
}

/* Molecules are described by all threads, this many features at a time. */
enum { SLAB = 1 << 17 };

/* Checks a structure, and puts its atoms in the model's order if that matters. */
static kr_sample admit(kr_context *context, const kr_representation *self, const kr_data *data,
                       int64_t index, double *positions) {
  kr_sample sample = kr_data_sample(data, index);
  int32_t order[KR_MOST_ATOMS];
  if (kr_representation_check(context, self, data, &sample, order) && self->molecule.atoms) {
    kr_reorder(sample.atom_count, order, sample.positions, positions);
    sample.positions = positions;
    sample.numbers = self->molecule.numbers;
  }
  return sample;
}

static void describe_molecules(kr_context *context, const kr_representation *self,
                               const kr_data *data, int64_t first, int64_t count,
                               kr_feature_sink sink, void *user) {
  int64_t atoms = 0, slab = kr_min(count, kr_max(SLAB / (self->width + 16), context->threads));
  for (int64_t i = 0; i < count; i++)
    atoms = kr_max(atoms, kr_min(kr_data_sample(data, first + i).atom_count, KR_MOST_ATOMS));
  kr_pool pool = {};
  double *scratch = KR_TAKE(context, &pool, double, atoms *(atoms + 3) * context->threads);
  double *features = KR_TAKE(context, &pool, double, slab * self->width);
  double *positions = KR_TAKE(context, &pool, double, slab * 3 * self->molecule.atoms);
  kr_sample *molecules = KR_TAKE(context, &pool, kr_sample, slab);
  kr_overflow *overflows = KR_TAKE(context, &pool, kr_overflow, slab);
  for (int64_t done = 0; !context->status && done < count; done += slab) {
    int64_t taken = kr_min(slab, count - done);
    for (int64_t i = 0; i < taken && !context->status; i++)
      molecules[i] =
          admit(context, self, data, first + done + i, positions + i * 3 * self->molecule.atoms);
    if (context->status)
      break;
#pragma omp parallel for if (taken > 16)
    for (int64_t i = 0; i < taken; i++) {
      double *row = memset(features + i * self->width, 0, (size_t)self->width * sizeof *row);
      overflows[i] = (kr_overflow){};
      for (int part = 0; part < self->part_count; part++) {
        self->parts[part]->compute(&self->composition, &molecules[i],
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
  const json_t *columns = json_object_get(data->schema.representation, "columns");
  bool same = self->part_count ? json_equal(mine, data->schema.representation)
                               : !self->columns || !columns || json_equal(self->columns, columns);
  json_decref(mine);
  return same && data->schema.feature_count == self->width;
}

bool kr_representation_compute(kr_context *context, const kr_representation *self,
                               const kr_data *data, int64_t first, int64_t count,
                               kr_feature_sink sink, void *user) {
  if (holds_features(self, data)) {
    for (int64_t i = first; i < first + count && !context->status; i++)
      sink(context, user, i, kr_data_sample(data, i).features, (kr_overflow){});
  } else if (self->part_count) {

    describe_molecules(context, self, data, first, count, sink, user);
  } else if (self->columns && !data->schema.feature_count) {
    kr_data slab = *data;
    slab.samples.first += first;
    slab.samples.local.offsets = count ? data->samples.local.offsets + first : nullptr;
    slab.samples.local.count = count;
    double *table = kr_allocate(context, count * self->width, sizeof *table);
    if (kr_agree(context) &&
        kr_columns_read(context, &slab, self->columns, false, table, self->width))
      for (int64_t i = 0; i < count && !context->status; i++)
        sink(context, user, first + i, table + i * self->width, (kr_overflow){});
    kr_free(table);
  } else if (data->schema.feature_count == self->width) {
    kr_fail(context, KR_ERROR_INPUT,
            "the features in %s come from other columns than the model's, or in another order; "
            "give the table itself",
            data->schema.source);
  } else {
    kr_fail(context, KR_ERROR_INPUT,
            "the model needs a matrix of %ld features, as in an npz or HDF5 file, and %s has %ld "
            "in that form",
            (long)self->width, data->schema.source, (long)data->schema.feature_count);
  }
  return kr_agree(context);
}
