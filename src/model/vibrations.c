/* Second derivatives of a potential, and harmonic frequencies. */
#include "base/comm.h"
#include "data/units.h"
#include "model/predict.h"

#include "data/columns.h"
#include "data/rigid.h"
#include "linalg/dense.h"

#include <math.h>
#include <omp.h>
#include <string.h>

/* In angstrom. With four points the truncation is about 1e-9 of the result, and rounding in the
 * forces grows 500-fold. */
constexpr double STEP = 2e-3;
/* The wavenumber of 1 eV / (angstrom^2 dalton), from CODATA 2018. */
constexpr double PER_CENTIMETRE = 521.470898;

/* In the model's energy unit per square angstrom, from the forces at displaced positions. */
static void find_hessian(const kr_evaluator *evaluator, const int32_t *order, kr_sample structure,
                         double *work, double *hessian) {
  const double *positions = structure.positions;
  static const double offsets[] = {-2, -1, 1, 2}, weights[] = {1, -8, 8, -1};
  int64_t length = 3 * structure.atom_count;
  double *moved = memcpy(work, positions, (size_t)length * sizeof *work), *forces = moved + length;
  structure.positions = moved;
  memset(hessian, 0, (size_t)(length * length) * sizeof *hessian);
  for (int64_t j = 0; j < length; j++) {
    for (int point = 0; point < KR_COUNT(offsets); point++) {
      moved[j] = positions[j] + offsets[point] * STEP;
      evaluator->evaluate(evaluator, &structure, order, 1, forces + length,
                          (kr_outputs){.forces = forces});
      for (int64_t i = 0; i < length; i++) {
        double half = -0.5 * weights[point] * forces[i] / (12 * STEP);
        hessian[i + j * length] += half;
        hessian[j + i * length] += half;
      }
    }
    moved[j] = positions[j];
  }
}

/* 3 x atoms wavenumbers in 1/cm: zeros for the rigid motions, then the others in ascending order,
 * negative where imaginary. `to_electronvolt` converts the Hessian's energy unit, and NULL
 * `masses` are the standard ones. */
static void find_frequencies(const kr_sample *molecule, const double *masses, const double *hessian,
                             double to_electronvolt, double *work, double *wavenumbers) {
  int64_t atoms = molecule->atom_count, length = 3 * atoms;
  double *matrix = work, *reflections = matrix + length * length;
  double *roots = reflections + KR_RIGID_MOTIONS * length;
  for (int64_t i = 0; i < length; i++)
    roots[i] = sqrt(masses ? masses[i / 3] : kr_element_mass((int)molecule->numbers[i / 3]));
  int rigid = kr_rigid_reflections(atoms, molecule->positions, roots, reflections);
  for (int64_t i = 0; i < length * length; i++)
    matrix[i] = hessian[i] * to_electronvolt / (roots[i % length] * roots[i / length]);
  for (int side = 0; side < 2; side++) {
    for (int64_t j = 0; j < length; j++)
      kr_to_internal(atoms, rigid, reflections, matrix + j * length);
    for (int64_t j = 0; side == 0 && j < length; j++)
      for (int64_t i = 0; i < j; i++) {
        double entry = matrix[i + j * length];
        matrix[i + j * length] = matrix[j + i * length];
        matrix[j + i * length] = entry;
      }
  }
  memset(wavenumbers, 0, (size_t)length * sizeof *wavenumbers);
  kr_eigenvalues(length - rigid, matrix + rigid * (length + 1), length, wavenumbers + rigid, roots);
  for (int64_t i = rigid; i < length; i++)
    wavenumbers[i] = copysign(PER_CENTIMETRE * sqrt(fabs(wavenumbers[i])), wavenumbers[i]);
}

static const double *masses_of(const kr_data *data, const kr_sample *sample) {
  return kr_sample_array(sample, kr_array_find(data, KR_MASSES), sample->atom_count);
}

static void add_vibrations(const kr_evaluator *evaluator, const int32_t *order, int64_t local,
                           double *work, const kr_predictions *self, double *hessians,
                           double *frequencies) {
  kr_sample sample = kr_data_sample(self->data, local);
  int64_t index = self->data->samples.first + local, length = 3 * sample.atom_count;
  double *hessian = hessians + index * length * length;
  double factor = kr_label_factor(self->model, 0, nullptr, self->energy_unit) *
                  pow(self->data->schema.length_in_angstrom, 2);
  find_hessian(evaluator, order, sample, work, hessian);
  find_frequencies(&sample, masses_of(self->data, &sample), hessian,
                   kr_energy_factor(self->model->energy_unit, kr_energy_unit("eV")), work,
                   frequencies + index * length);
  for (int64_t i = 0; i < length * length; i++)
    hessian[i] *= factor;
}

/* Fills each structure's order, and returns the doubles of work space that a thread needs. */
static int64_t admit(kr_context *context, const kr_predictions *self, const kr_evaluator *evaluator,
                     int64_t atoms, int32_t *orders) {
  int64_t size = 0;
  for (int64_t i = 0; i < self->data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(self->data, i);
    if (sample.periodic || sample.atom_count != atoms || atoms > KR_MOST_ATOMS)
      kr_fail_at(
          context, self->data, &sample,
          "--hessian takes molecules of one size, with at most %d atoms and no periodic cell",
          KR_MOST_ATOMS);
    else
      kr_representation_check(context, &self->model->encoder.representation, self->data, &sample,
                              orders + i * atoms);
    const double *masses = masses_of(self->data, &sample);
    for (int64_t atom = 0; masses && atom < sample.atom_count; atom++)
      if (!(masses[atom] > 0 && isfinite(masses[atom])))
        kr_fail_at(context, self->data, &sample,
                   "the mass of atom %ld is not above zero; correct it", (long)atom + 1);
    size = kr_max(size, context->status ? 0 : evaluator->work_size(evaluator, &sample));
  }
  return size + 3 * atoms * (3 * atoms + KR_RIGID_MOTIONS + 4);
}

bool kr_predict_vibrations(kr_context *context, kr_predictions *self) {
  if (!self->model->energy_unit)
    return kr_fail(context, KR_ERROR_INPUT,
                   "frequencies need the model's energy unit; train it with --energy-unit");
  kr_evaluator *evaluator = kr_kind_of(self->model)->make_evaluator(context, self->model, false);
  if (!evaluator)
    return false;
  const kr_sharded *samples = &self->data->samples;
  int64_t atoms = self->atom_starts[1], length = 3 * atoms;
  int32_t *orders = KR_TAKE(context, &evaluator->pool, int32_t, samples->local.count *atoms);
  int64_t step = admit(context, self, evaluator, atoms, orders);
  bool ok = kr_agree(context);
  double *work = ok ? KR_TAKE(context, &evaluator->pool, double, step * context->threads) : nullptr;
  double *frequencies = ok ? kr_add_extra(context, self, "frequencies", length) : nullptr;
  double *hessians = ok ? kr_add_extra(context, self, "hessian", length * length) : nullptr;
  if (kr_agree(context) && work && hessians && frequencies) {
#pragma omp parallel for schedule(dynamic)
    for (int64_t i = 0; i < samples->local.count; i++)
      add_vibrations(evaluator, orders + i * atoms, i, work + step * omp_get_thread_num(), self,
                     hessians, frequencies);
    kr_sum(context, frequencies, samples->total * length);
    kr_sum(context, hessians, samples->total * length * length);
  }
  kr_evaluator_destroy(evaluator);
  return context->status == KR_OK;
}
