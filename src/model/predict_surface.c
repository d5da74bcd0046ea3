/* Predictions with forces: each rank takes its own structures through the potential. */
#include "base/comm.h"
#include "data/units.h"
#include "model/predict.h"
#include "model/vibrations.h"

#include <math.h>
#include <omp.h>

static void predict_structure(const kr_potential *potential, const int32_t *order, int64_t local,
                              double *work, kr_predictions *self) {
  const kr_model *model = self->model;
  kr_sample sample = kr_data_sample(self->data, local);
  int64_t index = self->data->samples.first + local, length = 3 * potential->atoms;
  double energy_factor = kr_label_factor(model, 0, NULL, self->energy_unit), distance;
  double length_unit = self->data->schema.length_in_angstrom,
         *forces = self->forces + index * length;
  self->values[index] = energy_factor * kr_potential_energy(potential, order, sample.positions,
                                                            work, forces, &distance);
  self->extrapolation[index] = distance / potential->reach;
  for (int64_t i = 0; i < length; i++)
    forces[i] *= energy_factor * length_unit;
  if (!self->hessians)
    return;
  double *hessian = self->hessians + index * length * length;
  kr_hessian(potential, order, sample.positions, work, hessian);
  kr_frequencies(&sample, hessian, kr_energy_factor(model->energy_unit, kr_energy_unit("eV")), work,
                 self->frequencies + index * length);
  for (int64_t i = 0; i < length * length; i++)
    hessian[i] *= energy_factor * length_unit * length_unit;
}

static void note_extrapolation(kr_context *context, const kr_predictions *self) {
  int64_t beyond = 0;
  for (int64_t i = 0; i < self->data->samples.total; i++)
    beyond += self->extrapolation[i] > 1;
  kr_report(context, "extrapolated", json_integer(beyond));
}

bool kr_predict_surface(kr_context *context, bool hessians, kr_predictions *self) {
  const kr_data *data = self->data;
  if (hessians && !self->model->energy_unit)
    return kr_fail(context, KR_ERROR_INPUT,
                   "frequencies need the model's energy unit; train it with --energy-unit");
  kr_potential *potential = kr_potential_of(context, self->model);
  if (!potential)
    return false;
  int64_t samples = data->samples.total, count = data->samples.local.count;
  int64_t atoms = potential->atoms, length = 3 * atoms;
  int64_t step = hessians ? kr_vibration_work_size(potential) : kr_potential_work_size(potential);
  int32_t *orders = KR_TAKE(context, &potential->pool, int32_t, count * atoms);
  double *work = KR_TAKE(context, &potential->pool, double, step * context->threads);
  /* One array, so that one sum joins the ranks' parts. */
  int64_t size = samples * (2 + length + (hessians ? length * (1 + length) : 0));
  self->values = KR_TAKE(context, &self->pool, double, size);
  for (int64_t i = 0; i < count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    kr_representation_check(context, &self->model->encoder.representation, data, &sample,
                            orders + i * atoms);
  }
  bool ok = kr_agree(context);
  if (ok) {
    self->extrapolation = self->values + samples;
    self->forces = self->extrapolation + samples;
    self->frequencies = hessians ? self->forces + samples * length : NULL;
    self->hessians = hessians ? self->frequencies + samples * length : NULL;
    for (int64_t done = 0, run = kr_max(256, count / 64); done < count; done += run) {
      kr_progress(context, "predicting", (double)done / (double)count);
#pragma omp parallel for schedule(dynamic) if (count > 1)
      for (int64_t i = done; i < kr_min(count, done + run); i++)
        predict_structure(potential, orders + i * atoms, i, work + step * omp_get_thread_num(),
                          self);
    }
    kr_progress(context, "predicting", 1);
    kr_sum(context, self->values, size);
    note_extrapolation(context, self);
  }
  kr_potential_destroy(&potential);
  return ok;
}
