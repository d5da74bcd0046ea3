/* Energies, forces and virials of a sum over atoms. A structure's atoms are the queries of
 * atoms/cloud.h, and the training atoms with their coefficients are the sources. */
#include "atoms/cloud.h"
#include "atoms/parts.h"
#include "data/units.h"

#include <math.h>
#include <omp.h>
#include <string.h>

enum { ATOMS_IN_A_BATCH = 1 << 15 };

/* The potential-energy surface. */
typedef struct {
  kr_evaluator base;
  kr_basis basis;
  kr_kernel kernel;
  kr_core core;
  double core_unit;                         /* from eV to the model's unit; zero without a core */
  double constant, elements[KR_MOST_TYPES]; /* the baseline */
  double reach;
  /* The sources of every rank; or for batches this rank's alone, while kr_cloud_sweep streams in
   * those of the others */
  int cloud_count;
  kr_cloud **clouds;
} surface;

/* The repulsive core's energy for the visited atom: half of each of its pairs'. */
static double add_core(const surface *self, const kr_describer *describer, double *dofs) {
  double energy = 0, share = self->core_unit / 2;
  for (const kr_neighbor *other = describer->neighbors;
       other < describer->neighbors + describer->count; other++) {
    double slope, gradient[3];
    energy += share * kr_core_energy(&self->core, &self->basis.settings, describer->type,
                                     other->type, other->distance, &slope);
    if (!dofs || slope == 0)
      continue;
    for (int axis = 0; axis < 3; axis++)
      gradient[axis] = share * slope * other->offset[axis] / other->distance;
    kr_add_pair_gradient(describer, other, gradient, dofs);
  }
  return energy;
}

/* One structure's results, from queries that have their response. `dofs` gets the gradient, and is
 * NULL unless the queries have vectors. `energies` may be NULL. */
static kr_evaluation collect(const surface *self, const kr_cloud *queries, kr_cursor cursor,
                             kr_describer *describer, double factor, double *dofs,
                             double *energies) {
  const kr_structure *structure = &describer->structure;
  int64_t atoms = structure->sample.atom_count;
  kr_evaluation result = {};
  double farthest;
  result.energy = kr_sum_sites(&self->basis, queries, cursor, structure, energies, &farthest);
  if (dofs)
    kr_unfold_sites(queries, cursor, describer, dofs);
  for (int64_t atom = 0; atom < atoms; atom++) {
    double core = 0;
    if (self->core_unit != 0) {
      kr_describer_visit(describer, atom);
      result.core += core = add_core(self, describer, dofs);
    }
    double beside_kernel =
        core + self->elements[(int)structure->types[atom]] + self->constant / (double)atoms;
    result.energy += beside_kernel;
    if (energies)
      energies[atom] = factor * (energies[atom] + beside_kernel);
  }
  return describer->failed ? (kr_evaluation){NAN, INFINITY, 0}
                           : (kr_evaluation){factor * result.energy, farthest / self->reach,
                                             factor * result.core};
}

static kr_cloud queries_for(const kr_basis *basis, const kr_sample *structure) {
  kr_cloud layout = {.has_vectors = true};
  for (int64_t atom = 0; atom < structure->atom_count; atom++)
    layout.counts[basis->settings.type_of[(int)structure->numbers[atom]]]++;
  kr_cloud_lay_out(basis, &layout);
  return layout;
}

static int64_t work_size(const kr_evaluator *base, const kr_sample *structure) {
  const kr_basis *basis = &((const surface *)base)->basis;
  return 8 + kr_coupling_size(basis->widest) + queries_for(basis, structure).size +
         kr_structure_work_size(basis, structure->atom_count) +
         kr_bare_length(structure->atom_count);
}

static kr_evaluation evaluate(const kr_evaluator *base, const kr_sample *structure, const int32_t *,
                              double factor, double *work, kr_outputs out) {
  const surface *self = (const surface *)base;
  const kr_basis *basis = &self->basis;
  int64_t atoms = structure->atom_count;
  double *scratch = work + -((uintptr_t)work / sizeof *work) % 8; /* on a cache line */
  kr_cloud *queries = (kr_cloud *)(scratch + kr_coupling_size(basis->widest));
  *queries = queries_for(basis, structure);
  work = (double *)queries + queries->size;
  double *dofs = work + kr_describer_size(basis, atoms),
         *record = work + kr_structure_work_size(basis, atoms);
  kr_structure_write(&basis->settings, structure, true, false, false, record);
  kr_describer describer = kr_describer_start(basis, kr_structure_view(record), work);
  kr_cursor cursor = {};
  for (int64_t atom = 0; atom < atoms; atom++) {
    kr_describer_visit(&describer, atom);
    kr_sites sites = kr_cloud_sites(basis, queries, describer.type);
    kr_describe(&describer, sites.points + cursor.places[describer.type]++ * sites.width, false);
  }
  kr_cloud_clear(basis, queries);
  for (int i = 0; i < self->cloud_count; i++)
    kr_cloud_respond(basis, self->kernel, self->clouds[i], -1, queries, scratch);
  kr_evaluation result =
      collect(self, queries, (kr_cursor){}, &describer, factor, dofs, out.atom_energies);
  kr_dofs_to_forces(atoms, dofs, factor, out.forces, out.virial);
  return result;
}

/* For structure `index` of a batch, which is `sample` of the data. */
static void write_results(const surface *self, const kr_gathering *queries, const double *record,
                          int64_t index, int64_t sample, double *work,
                          const kr_batch_outputs *out) {
  kr_describer describer = kr_describer_start(&self->basis, kr_structure_view(record), work);
  int64_t atoms = describer.structure.sample.atom_count, start = out->atom_starts[sample];
  double *dofs = out->forces ? work + kr_describer_size(&self->basis, atoms) : nullptr;
  kr_evaluation result = collect(self, queries->cloud, queries->cursors[index], &describer,
                                 out->factor, dofs, out->atom_energies + start);
  out->energies[sample] = result.energy;
  out->extrapolation[sample] = result.extrapolation;
  if (out->core_energies)
    out->core_energies[sample] = result.core;
  if (dofs)
    kr_dofs_to_forces(atoms, dofs, out->factor * out->data->schema.length_in_angstrom,
                      out->forces + 3 * start, nullptr);
  if (dofs && out->virials)
    kr_dofs_to_forces(atoms, dofs, out->factor, nullptr, out->virials + 9 * sample);
}

static int64_t evaluate_batch(kr_context *context, const kr_evaluator *base,
                              const kr_batch_outputs *out, int64_t first) {
  const surface *self = (const surface *)base;
  const kr_data *data = out->data;
  const kr_basis *basis = &self->basis;
  const int64_t *starts = out->atom_starts + data->samples.first;
  kr_ragged bare = {}, whole = {};
  kr_gathering queries = {};
  int64_t end = first;
  while (!context->status && end < data->samples.local.count &&
         starts[end] - starts[first] < ATOMS_IN_A_BATCH)
    kr_append_bare(context, &out->model->encoder.representation, data, end++, true, false, false,
                   &bare);
  if (!context->status && kr_describe_structures(context, basis, &bare, &whole, nullptr, nullptr))
    kr_gather_sites(context, basis, &whole, nullptr, out->forces != nullptr, &queries);
  int64_t step = kr_structure_work_size(basis, queries.most_atoms);
  double *work = KR_TAKE(context, &queries.pool, double, step * context->threads);
  bool ok = kr_cloud_sweep(context, basis, self->kernel, self->clouds[0], -1, queries.cloud);
#pragma omp parallel for schedule(dynamic) if (queries.count > 1)
  for (int64_t i = 0; i < (ok && whole.offsets ? queries.count : 0); i++)
    write_results(self, &queries, kr_record(&whole, i), i, data->samples.first + first + i,
                  work + step * omp_get_thread_num(), out);
  kr_pool_release(&queries.pool);
  kr_ragged_release(&bare);
  kr_ragged_release(&whole);
  return end;
}

static void take_baseline(const json_t *baseline, surface *self) {
  const json_t *elements = json_object_get(baseline, "elements");
  self->constant = json_number_value(json_object_get(baseline, "constant"));
  for (int type = 0; type < self->basis.settings.types; type++)
    self->elements[type] = json_number_value(
        json_object_get(elements, kr_element_symbol(self->basis.settings.numbers[type])));
}

/* Local. This rank's training atoms as sources. */
static bool make_sources(kr_context *context, const kr_model *model, kr_gathering *sources) {
  const kr_sharded *records = &model->structures;
  const int64_t *starts = model->rows.starts;
  return kr_gather_sites(context, kr_basis_of(model), &records->local, nullptr, starts != nullptr,
                         sources) &&
         kr_fold_sites(context, kr_basis_of(model), &records->local,
                       starts ? starts + records->first : nullptr,
                       model->coefficients + kr_first_row(model->rows, records->first), sources);
}

kr_evaluator *kr_atoms_evaluator(kr_context *context, const kr_model *model, bool for_batches) {
  kr_gathering own = {};
  make_sources(context, model, &own);
  kr_pool copies = {}, *pool = for_batches ? &own.pool : &copies;
  int count = for_batches ? 1 : context->ranks;
  surface *self = KR_TAKE(context, pool, surface, 1);
  kr_cloud **clouds = KR_TAKE(context, pool, kr_cloud *, count), *visiting = nullptr;
  if (self && clouds) {
    *self = (surface){.base = {work_size, evaluate, evaluate_batch, kr_has_core(model), {}},
                      .kernel = model->kernel,
                      .core = kr_atoms_state_of(model)->core,
                      .reach = model->reach,
                      .cloud_count = count,
                      .clouds = clouds};
    self->core_unit =
        self->base.has_core ? kr_energy_factor(kr_energy_unit("eV"), model->energy_unit) : 0;
    kr_basis_copy(context, pool, kr_basis_of(model), &self->basis);
    take_baseline(json_array_get(model->baselines, 0), self);
    clouds[0] = own.cloud;
  }
  for (int root = 0; kr_agree(context) && clouds && !for_batches && root < count; root++)
    if (kr_cloud_share(context, own.cloud, root, &visiting) &&
        (clouds[root] = (kr_cloud *)KR_TAKE(context, pool, double, visiting->size)))
      memcpy(clouds[root], visiting, (size_t)visiting->size * sizeof(double));
  kr_free(visiting);
  bool ok = self && !context->status;
  if (ok) {
    self->base.pool = *pool;
    *pool = (kr_pool){};
  }
  kr_pool_release(&own.pool);
  kr_pool_release(&copies);
  return ok ? &self->base : nullptr;
}
