/* The features of a whole molecule: those of one descriptor, or of several side by side. */
#include "data/distances.h"
#include "molecule/parts.h"

#include <omp.h>
#include <string.h>

static const struct {
  const char *name;
  const kr_descriptor *descriptor;
} descriptors[] = {{"coulomb", &kr_coulomb},
                   {"bob", &kr_bag_of_bonds},
                   {"inverse-distance", &kr_inverse_distance}};

const char *kr_descriptor_name_at(int index) {
  return index < KR_COUNT(descriptors) ? descriptors[index].name : nullptr;
}

/* From the representation's name. Returns whether one of them needs fixed atoms. */
static bool find_parts(kr_representation *self) {
  kr_molecule_state *own = self->own;
  bool fixes_atoms = false;
  for (const char *rest = self->name; *rest; rest++)
    for (int i = 0; i < KR_COUNT(descriptors); i++)
      if (strstr(self->name, descriptors[i].name) == rest) {
        own->parts[own->part_count++] = descriptors[i].descriptor;
        fixes_atoms |= descriptors[i].descriptor->needs_fixed_atoms;
      }
  self->is_smooth = own->part_count == 1 && own->parts[0] == &kr_inverse_distance;
  return fixes_atoms;
}

static int64_t joined_width(const kr_representation *self) {
  const kr_molecule_state *own = self->own;
  int64_t width = 0;
  for (int part = 0; part < own->part_count; part++)
    width += own->parts[part]->width(&self->composition);
  return width;
}

bool kr_check_molecule(kr_context *context, const kr_representation *self, const kr_data *data,
                       const kr_sample *sample, int32_t *order) {
  const kr_molecule_state *own = self->own;
  if (sample->periodic)
    return kr_fail_at(context, data, sample,
                      "the structure is periodic, and this representation describes molecules; use "
                      "fchl19 or, if the cell is only a box around one, add pbc=\"F F F\"");
  if (sample->atom_count < 1 || sample->atom_count > KR_MOST_ATOMS)
    return kr_fail_at(context, data, sample, "%ld atoms; a molecule may have from 1 to %d",
                      (long)sample->atom_count, KR_MOST_ATOMS);
  for (int64_t i = 0; i < sample->atom_count; i++) {
    if (!self->composition.most[(int)sample->numbers[i]])
      return kr_fail_new_element(context, data, sample, (int)sample->numbers[i]);
    for (int64_t j = 0; j < i; j++)
      if (kr_squared_distance(sample->positions, i, j) < KR_COINCIDENT * KR_COINCIDENT)
        return kr_fail_coincident(context, data, sample, j, i);
  }
  return !own->molecule.atoms || kr_molecule_match(context, &own->molecule, data, sample, order);
}

/* Features that `represent` stored keep their layout, also when --limit takes only some. */
static void keep_stored_layout(json_t *stored, kr_representation *self) {
  const char *name = json_string_value(json_object_get(stored, "name"));
  kr_composition composition;
  if (name && strcmp(name, self->name) == 0 &&
      kr_composition_from_json(json_object_get(stored, "composition"), &composition) &&
      composition.most_atoms <= KR_MOST_ATOMS &&
      composition.element_count == self->composition.element_count)
    self->composition = composition;
}

bool kr_fit_descriptors(kr_context *context, const kr_data *data, const json_t *,
                        const kr_spec *spec, kr_representation *self) {
  kr_molecule_state *own = self->own;
  bool fixes_atoms = find_parts(self);
  const char *symmetry = !self->is_smooth || spec->skips_symmetry ? "none"
                         : spec->symmetry_file                    ? spec->symmetry_file
                                                                  : "auto";
  if (!fixes_atoms)
    keep_stored_layout(data->schema.representation, self);
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (sample.atom_count < 1 || sample.atom_count > KR_MOST_ATOMS || sample.periodic)
      kr_check_molecule(context, self, data, &sample, nullptr);
  }
  self->width = joined_width(self);
  return kr_agree(context) &&
         (!fixes_atoms || kr_molecule_find(context, data, symmetry, &own->molecule));
}

bool kr_descriptors_from_json(kr_context *context, json_t *json, kr_representation *self) {
  kr_molecule *molecule = &((kr_molecule_state *)self->own)->molecule;
  bool fixes_atoms = find_parts(self);
  return self->composition.most_atoms <= KR_MOST_ATOMS && self->width == joined_width(self) &&
         (!fixes_atoms ||
          (kr_molecule_from_json(context, json_object_get(json, "molecule"), molecule) &&
           molecule->atoms == self->composition.most_atoms));
}

/* Molecules are described by all threads, this many features at a time. */
enum { SLAB = 1 << 17 };

/* Checks a structure, and puts its atoms in the model's order if that matters. */
static kr_sample admit(kr_context *context, const kr_representation *self, const kr_data *data,
                       int64_t index, double *positions) {
  const kr_molecule_state *own = self->own;
  kr_sample sample = kr_data_sample(data, index);
  int32_t order[KR_MOST_ATOMS];
  if (kr_representation_check(context, self, data, &sample, order) && own->molecule.atoms) {
    kr_reorder(sample.atom_count, order, sample.positions, positions);
    sample.positions = positions;
    sample.numbers = own->molecule.numbers;
  }
  return sample;
}

static void describe_molecules(kr_context *context, const kr_representation *self,
                               const kr_data *data, int64_t first, int64_t count,
                               kr_feature_sink sink, void *user) {
  const kr_molecule_state *own = self->own;
  int64_t atoms = 0, slab = kr_min(count, kr_max(SLAB / (self->width + 16), context->threads));
  for (int64_t i = 0; i < count; i++)
    atoms = kr_max(atoms, kr_min(kr_data_sample(data, first + i).atom_count, KR_MOST_ATOMS));
  kr_pool pool = {};
  double *scratch = KR_TAKE(context, &pool, double, atoms *(atoms + 3) * context->threads);
  double *features = KR_TAKE(context, &pool, double, slab * self->width);
  double *positions = KR_TAKE(context, &pool, double, slab * 3 * own->molecule.atoms);
  kr_sample *molecules = KR_TAKE(context, &pool, kr_sample, slab);
  kr_overflow *overflows = KR_TAKE(context, &pool, kr_overflow, slab);
  for (int64_t done = 0; !context->status && done < count; done += slab) {
    int64_t taken = kr_min(slab, count - done);
    for (int64_t i = 0; i < taken && !context->status; i++)
      molecules[i] =
          admit(context, self, data, first + done + i, positions + i * 3 * own->molecule.atoms);
    if (context->status)
      break;
#pragma omp parallel for if (taken > 16)
    for (int64_t i = 0; i < taken; i++) {
      double *row = memset(features + i * self->width, 0, (size_t)self->width * sizeof *row);
      overflows[i] = (kr_overflow){};
      for (int part = 0; part < own->part_count; part++) {
        own->parts[part]->compute(&self->composition, &molecules[i],
                                  scratch + atoms * (atoms + 3) * omp_get_thread_num(), row,
                                  &overflows[i]);
        row += own->parts[part]->width(&self->composition);
      }
    }
    for (int64_t i = 0; i < taken && !context->status; i++)
      sink(context, user, first + done + i, features + i * self->width, overflows[i]);
  }
  kr_pool_release(&pool);
}

bool kr_compute_descriptors(kr_context *context, const kr_representation *self, const kr_data *data,
                            int64_t first, int64_t count, kr_feature_sink sink, void *user) {
  json_t *description = kr_representation_to_json(self);
  bool are_stored = json_equal(description, data->schema.representation) &&
                    data->schema.feature_count == self->width;
  json_decref(description);
  if (are_stored)
    return kr_stored_rows(context, self, data, first, count, sink, user);
  describe_molecules(context, self, data, first, count, sink, user);
  return kr_agree(context);
}
