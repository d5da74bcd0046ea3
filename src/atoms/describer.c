#include "atoms/describer.h"

#include "linalg/dense.h"

#include <omp.h>
#include <string.h>

enum { NEIGHBOR_DOUBLES = KR_MOST_NEIGHBORS * sizeof(kr_neighbor) / sizeof(double) };

static int64_t feature_room(const kr_basis *basis) {
  return kr_round_up(basis->features + 8, 8);
}

/* For the descriptor, and later for kr_describer_push. */
static int64_t scratch_room(const kr_basis *basis) {
  return kr_max(basis->settings.scratch, 3L * KR_MOST_NEIGHBORS);
}

int64_t kr_describer_size(const kr_basis *basis, int64_t atoms) {
  return NEIGHBOR_DOUBLES + feature_room(basis) + 3L * KR_MOST_NEIGHBORS * basis->widest +
         scratch_room(basis) + kr_round_up(kr_finder_size(atoms), 8);
}

kr_describer kr_describer_start(const kr_basis *basis, kr_structure structure, double *work) {
  kr_describer self = {.basis = basis,
                       .structure = structure,
                       .neighbors = (kr_neighbor *)work,
                       .features = work + NEIGHBOR_DOUBLES};
  self.scratch = self.features + feature_room(basis);
  self.jacobian = self.scratch + scratch_room(basis);
  self.failed = kr_finder_start(&structure.sample, basis->settings.cutoff,
                                work + kr_describer_size(basis, 0), &self.finder) != nullptr;
  return self;
}

void kr_describer_visit(kr_describer *self, int64_t atom) {
  self->atom = atom;
  self->type = (int)self->structure.types[atom];
  self->width = self->basis->widths[self->type];
  self->count = self->failed ? 0 : kr_find_neighbors(&self->finder, atom, self->neighbors);
  self->failed |= self->count < 0;
  for (int64_t i = 0; i < self->count; i++) {
    self->neighbors[i].type = (int32_t)self->structure.types[self->neighbors[i].atom];
    self->failed |= self->neighbors[i].distance < KR_COINCIDENT;
  }
  self->count = self->failed ? 0 : self->count;
}

void kr_describe(kr_describer *self, double *point, bool with_gradients) {
  const kr_basis *basis = self->basis;
  kr_environment job = {&basis->settings,
                        self->neighbors,
                        self->count,
                        basis->axes[self->type],
                        self->width,
                        self->features,
                        with_gradients ? self->jacobian : nullptr,
                        self->scratch};
  basis->settings.describe(&job);
  if (!point)
    return;
  memcpy(point, job.axes + basis->features * job.width, (size_t)job.width * sizeof *point);
  if (basis->settings.project)
    basis->settings.project(&job, point);
  else
    basis->tiles->mix(&(kr_mixture){1, job.width, basis->features, job.features, 0, 1, job.axes,
                                    job.width, point, 0, true});
}

void kr_describer_push(const kr_describer *self, const double *dofs, double *direction) {
  double strain[9], *steps = self->scratch;
  kr_strains_to_tensor(dofs + 3 * self->structure.sample.atom_count, strain);
  for (int64_t i = 0; i < self->count; i++)
    for (int64_t axis = 0; axis < 3; axis++)
      steps[3 * i + axis] = dofs[3L * self->neighbors[i].atom + axis] -
                            dofs[3 * self->atom + axis] +
                            kr_dot(3, strain + 3 * axis, self->neighbors[i].offset);
  self->basis->tiles->mix(&(kr_mixture){1, self->width, 3 * self->count, steps, 0, 1,
                                        self->jacobian, self->width, direction, 0, false});
}

void kr_add_pair_gradient(const kr_describer *self, const kr_neighbor *neighbor,
                          const double *gradient, double *dofs) {
  double tensor[9], strains[KR_STRAINS];
  for (int i = 0; i < 9; i++)
    tensor[i] = gradient[i / 3] * neighbor->offset[i % 3];
  kr_tensor_to_strains(tensor, strains);
  for (int axis = 0; axis < 3; axis++) {
    dofs[3L * neighbor->atom + axis] += gradient[axis];
    dofs[3 * self->atom + axis] -= gradient[axis];
  }
  for (int i = 0; i < KR_STRAINS; i++)
    dofs[3 * self->structure.sample.atom_count + i] += strains[i];
}

void kr_describer_pull(const kr_describer *self, const double *gradient, double *dofs) {
  for (int64_t i = 0; i < self->count; i++) {
    double by_offset[3];
    for (int axis = 0; axis < 3; axis++)
      by_offset[axis] =
          kr_dot(self->width, self->jacobian + (3 * i + axis) * self->width, gradient);
    kr_add_pair_gradient(self, self->neighbors + i, by_offset, dofs);
  }
}

int64_t kr_points_length(const kr_basis *basis, const kr_structure *structure) {
  int64_t length = 0;
  for (int64_t atom = 0; atom < structure->sample.atom_count; atom++)
    length += basis->widths[(int)structure->types[atom]];
  return length;
}

static int64_t sight_count(const kr_structure *structure) {
  int64_t atoms = structure->sample.atom_count;
  return kr_has_cartesian_rows(structure) ? atoms * kr_divide_up(atoms, KR_BITS) : 0;
}

static void mark_sights(const kr_describer *self, double *sights) {
  sights += self->atom * kr_divide_up(self->structure.sample.atom_count, KR_BITS);
  for (int64_t i = -1; i < self->count; i++) {
    int64_t other = i < 0 ? self->atom : self->neighbors[i].atom;
    sights[other / KR_BITS] =
        (double)((uint64_t)sights[other / KR_BITS] | UINT64_C(1) << other % KR_BITS);
  }
}

static bool describe_structure(const kr_basis *basis, const double *bare, double *whole,
                               const double *scale, double *mean, double *work) {
  kr_describer self = kr_describer_start(basis, kr_structure_view(bare), work);
  int64_t atoms = self.structure.sample.atom_count, bits = whole ? sight_count(&self.structure) : 0;
  double *point = nullptr, *sights = nullptr;
  if (whole) {
    memcpy(whole, bare, (size_t)kr_bare_length(atoms) * sizeof *bare);
    point = whole + kr_bare_length(atoms);
    sights = point + kr_points_length(basis, &self.structure);
    memset(sights, 0, (size_t)bits * sizeof *sights);
  }
  if (mean)
    memset(mean, 0, (size_t)basis->features * sizeof *mean);
  for (int64_t atom = 0; atom < atoms; atom++) {
    kr_describer_visit(&self, atom);
    kr_describe(&self, point, false);
    point = point ? point + self.width : nullptr;
    if (bits)
      mark_sights(&self, sights);
    for (int64_t j = 0; mean && j < basis->features; j++)
      mean[j] += self.features[j];
  }
  for (int64_t j = 0; mean && j < basis->features; j++)
    mean[j] *= scale[j] / (double)atoms;
  return !self.failed;
}

bool kr_describe_structures(kr_context *context, const kr_basis *basis, const kr_ragged *bare,
                            kr_ragged *whole, const double *scale, kr_ragged *means) {
  kr_pool pool = {};
  int64_t count = bare->count, step = kr_describer_size(basis, kr_most_atoms(bare)), failures = 0;
  int64_t *lengths = KR_TAKE(context, &pool, int64_t, 2 * count);
  double *work = KR_TAKE(context, &pool, double, step * context->threads);
  for (int64_t i = 0; lengths && i < count; i++) {
    kr_structure structure = kr_structure_view(kr_record(bare, i));
    lengths[i] =
        kr_record_length(bare, i) + kr_points_length(basis, &structure) + sight_count(&structure);
    lengths[count + i] = basis->features;
  }
  bool ok = !context->status && (!whole || kr_ragged_shape(context, whole, count, lengths)) &&
            (!means || kr_ragged_shape(context, means, count, lengths + count));
#pragma omp parallel for schedule(dynamic) reduction(+ : failures) if (count > 1)
  for (int64_t i = 0; i < (ok ? count : 0); i++)
    failures += !describe_structure(
        basis, kr_record(bare, i), whole ? kr_record(whole, i) : nullptr, scale,
        means ? kr_record(means, i) : nullptr, work + step * omp_get_thread_num());
  kr_pool_release(&pool);
  return ok && (!failures || kr_fail(context, KR_ERROR_INPUT, "a stored structure is damaged"));
}
