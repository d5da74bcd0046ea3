#include "model/atomic_potential.h"

#include "model/geometry.h"

#include <string.h>

kr_atomic_potential *kr_atomic_potential_of(kr_context *context, kr_pool *pool,
                                            const kr_model *model) {
  kr_gathering own = {};
  kr_atomic_potential *self = KR_TAKE(context, pool, kr_atomic_potential, 1);
  kr_cloud **sources = KR_TAKE(context, pool, kr_cloud *, context->ranks), *visiting = nullptr;
  if (self) {
    *self = (kr_atomic_potential){kr_atomic_surface_of(model), context->ranks, sources};
    kr_basis_copy(context, pool, &model->encoder.basis, &self->surface.basis);
  }
  kr_fold_model(context, model, &own);
  for (int root = 0; kr_agree(context) && root < context->ranks; root++)
    if (kr_cloud_share(context, own.cloud, root, &visiting) &&
        (sources[root] = (kr_cloud *)KR_TAKE(context, pool, double, visiting->size)))
      memcpy(sources[root], visiting, (size_t)visiting->size * sizeof(double));
  kr_free(visiting);
  kr_pool_release(&own.pool);
  return context->status ? nullptr : self;
}

static kr_cloud queries_for(const kr_basis *basis, const kr_sample *structure) {
  kr_cloud head = {.has_vectors = true};
  for (int64_t atom = 0; atom < structure->atom_count; atom++)
    head.counts[basis->settings.kind_of[(int)structure->numbers[atom]]]++;
  kr_cloud_lay_out(basis, &head);
  return head;
}

int64_t kr_atomic_work_size(const kr_atomic_potential *self, const kr_sample *structure) {
  const kr_basis *basis = &self->surface.basis;
  return 8 + kr_coupling_size(basis->widest) + queries_for(basis, structure).size +
         kr_structure_work_size(basis, structure->atom_count) +
         kr_bare_length(structure->atom_count);
}

kr_conclusion kr_atomic_evaluate(const kr_atomic_potential *self, const kr_sample *structure,
                                 double factor, double *work, double *forces, double *virial,
                                 double *energies) {
  const kr_basis *basis = &self->surface.basis;
  int64_t atoms = structure->atom_count;
  double *scratch = work + -((uintptr_t)work / sizeof *work) % 8; /* on a cache line */
  kr_cloud *queries = (kr_cloud *)(scratch + kr_coupling_size(basis->widest));
  *queries = queries_for(basis, structure);
  work = (double *)queries + queries->size;
  double *moves = work + kr_describer_size(basis, atoms),
         *record = work + kr_structure_work_size(basis, atoms);
  kr_structure_write(&basis->settings, structure, true, false, false, record);
  kr_describer describer = kr_describer_start(basis, kr_structure_view(record), work);
  kr_cursor cursor = {};
  for (int64_t atom = 0; atom < atoms; atom++) {
    kr_describer_visit(&describer, atom);
    kr_sites sites = kr_cloud_sites(basis, queries, describer.kind);
    kr_describe(&describer, sites.points + cursor.places[describer.kind]++ * sites.width, false);
  }
  kr_cloud_clear(basis, queries);
  for (int i = 0; i < self->count; i++)
    kr_cloud_respond(basis, self->surface.kernel, self->sources[i], -1, queries, scratch);
  kr_conclusion result =
      kr_conclude(&self->surface, queries, (kr_cursor){}, &describer, moves, energies);
  kr_moves_to_forces(atoms, moves, factor, forces, virial);
  for (int64_t atom = 0; energies && atom < atoms; atom++)
    energies[atom] *= factor;
  result.energy *= factor;
  return result;
}
