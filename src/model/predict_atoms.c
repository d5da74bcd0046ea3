/* Predictions of a sum over atoms. Each rank takes its own structures in batches, and the training
 * atoms of all ranks pass by. */
#include "base/comm.h"
#include "data/measurements.h"
#include "model/atomic_surface.h"
#include "model/geometry.h"
#include "model/labels.h"
#include "model/predict.h"

#include <math.h>
#include <omp.h>

enum { ATOMS_IN_A_BATCH = 1 << 15 };

typedef struct {
  kr_predictions *out;
  kr_atomic_surface surface;
  kr_gathering sources;
  double factor, *virials;
} predicting;

static void conclude(const predicting *self, const kr_gathering *queries, const double *record,
                     int64_t index, int64_t sample, double *work) {
  kr_predictions *out = self->out;
  const kr_basis *basis = &self->surface.basis;
  kr_describer describer = kr_describer_start(basis, kr_structure_view(record), work);
  int64_t atoms = describer.structure.sample.atom_count, start = out->atom_starts[sample];
  double *moves = out->forces ? work + kr_describer_size(basis, atoms) : nullptr,
         *energies = out->atom_energies + start;
  kr_conclusion result = kr_conclude(&self->surface, queries->cloud, queries->cursors[index],
                                     &describer, moves, energies);
  out->values[sample] = self->factor * result.energy;
  out->core_energies[sample] = self->factor * result.core;
  out->extrapolation[sample] = result.extrapolation;
  for (int64_t atom = 0; atom < atoms; atom++)
    energies[atom] *= self->factor;
  if (!moves)
    return;
  kr_moves_to_forces(atoms, moves, self->factor * out->data->schema.length_in_angstrom,
                     out->forces + 3 * start, nullptr);
  kr_moves_to_forces(atoms, moves, self->factor, nullptr, self->virials + 9 * sample);
}

/* From this rank's sample `first`. Returns the end of the batch. */
static int64_t predict_batch(kr_context *context, const predicting *self, int64_t first) {
  const kr_data *data = self->out->data;
  const kr_basis *basis = &self->surface.basis;
  const int64_t *starts = self->out->atom_starts + data->samples.first;
  kr_ragged bare = {}, whole = {};
  kr_gathering queries = {};
  int64_t end = first;
  while (!context->status && end < data->samples.local.count &&
         starts[end] - starts[first] < ATOMS_IN_A_BATCH)
    kr_append_structure(context, &self->out->model->encoder.representation, data, end++, true,
                        false, false, &bare);
  if (!context->status && kr_describe_structures(context, basis, &bare, &whole, nullptr, nullptr))
    kr_gather_sites(context, basis, &whole, nullptr, self->out->forces != nullptr, &queries);
  int64_t step = kr_structure_work_size(basis, queries.most_atoms);
  double *work = KR_TAKE(context, &queries.pool, double, step * context->threads);
  bool ok =
      kr_cloud_sweep(context, basis, self->surface.kernel, self->sources.cloud, -1, queries.cloud);
#pragma omp parallel for schedule(dynamic) if (queries.count > 1)
  for (int64_t i = 0; i < (ok && whole.offsets ? queries.count : 0); i++)
    conclude(self, &queries, kr_record(&whole, i), i, data->samples.first + first + i,
             work + step * omp_get_thread_num());
  kr_pool_release(&queries.pool);
  kr_ragged_release(&bare);
  kr_ragged_release(&whole);
  return end;
}

bool kr_add_stresses(kr_context *context, kr_predictions *self, const double *virials) {
  const kr_data *data = self->data;
  if (!data->schema.has_structures || !kr_composition_survey(context, data).periodic)
    return true;
  double *stresses = kr_add_extra(context, self, "stress", 9),
         *all = kr_add_extra(context, self, "virial", 9);
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0, at = 9 * data->samples.first; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    double volume = kr_sample_volume(data, &sample);
    for (int k = 0; k < 9; k++, at++) {
      all[at] = virials[at];
      stresses[at] = volume > 0 ? -virials[at] / volume : NAN;
    }
  }
  kr_sum(context, stresses, 9 * data->samples.total);
  kr_sum(context, all, 9 * data->samples.total);
  return true;
}

bool kr_predict_atoms(kr_context *context, const kr_options *options, kr_predictions *out) {
  const kr_data *data = out->data;
  int64_t samples = data->samples.total, count = data->samples.local.count;
  if (!(out->atom_starts = kr_data_atom_starts(context, &out->pool, data)))
    return false;
  bool forces = kr_wants_forces(options, data);
  int64_t atoms = out->atom_starts[samples], size = 3 * samples + (forces ? 4 : 1) * atoms;
  predicting self = {.out = out,
                     .surface = kr_atomic_surface_of(out->model),
                     .factor = kr_label_factor(out->model, 0, nullptr, out->energy_unit)};
  /* One array, so that one sum joins the ranks' parts. */
  out->values = KR_TAKE(context, &out->pool, double, size);
  self.virials = KR_TAKE(context, &self.sources.pool, double, forces ? 9 * samples : 0);
  kr_fold_model(context, out->model, &self.sources);
  bool ok = kr_agree(context);
  if (ok) {
    out->extrapolation = out->values + samples;
    out->core_energies = out->extrapolation + samples;
    out->atom_energies = out->core_energies + samples;
    out->forces = forces ? out->atom_energies + atoms : nullptr;
    out->extras[out->extra_count++] = (kr_extra){"extrapolation", 1, out->extrapolation};
  }
  for (int64_t done = 0; ok && kr_largest(context, count - done); ok = context->status == KR_OK) {
    kr_progress(context, "predicting", (double)done / (double)kr_max(count, 1));
    done = predict_batch(context, &self, done);
  }
  kr_progress(context, "predicting", 1);
  if (ok)
    kr_sum(context, out->values, size);
  ok = ok && (!forces || kr_add_stresses(context, out, self.virials));
  kr_pool_release(&self.sources.pool);
  return ok;
}
