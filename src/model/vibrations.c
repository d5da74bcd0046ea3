#include "model/vibrations.h"

#include "linalg/dense.h"
#include "represent/rigid.h"

#include <math.h>
#include <string.h>

/* In angstrom. With four points the truncation is about 1e-9 of the result, and rounding in the
 * forces grows 500-fold. */
#define STEP 2e-3
/* The wavenumber of 1 eV / (angstrom^2 dalton), from CODATA 2018. */
#define PER_CENTIMETRE 521.470898

int64_t kr_vibration_work_size(const kr_potential *potential) {
  int64_t length = 3 * potential->atoms;
  return kr_potential_work_size(potential) + length * (length + KR_RIGID_MOTIONS + 4);
}

void kr_hessian(const kr_potential *potential, const int32_t *order, const double *positions,
                double *work, double *hessian) {
  static const double offsets[] = {-2, -1, 1, 2}, weights[] = {1, -8, 8, -1};
  int64_t length = 3 * potential->atoms;
  double *moved = memcpy(work, positions, (size_t)length * sizeof *work), *forces = moved + length,
         distance;
  memset(hessian, 0, (size_t)(length * length) * sizeof *hessian);
  for (int64_t j = 0; j < length; j++) {
    for (int point = 0; point < KR_COUNT(offsets); point++) {
      moved[j] = positions[j] + offsets[point] * STEP;
      kr_potential_energy(potential, order, moved, forces + length, forces, &distance);
      for (int64_t i = 0; i < length; i++) {
        double half = -0.5 * weights[point] * forces[i] / (12 * STEP);
        hessian[i + j * length] += half;
        hessian[j + i * length] += half;
      }
    }
    moved[j] = positions[j];
  }
}

void kr_frequencies(const kr_sample *molecule, const double *hessian, double to_electronvolt,
                    double *work, double *wavenumbers) {
  int64_t atoms = molecule->atom_count, length = 3 * atoms;
  double *matrix = work, *reflections = matrix + length * length;
  double *roots = reflections + KR_RIGID_MOTIONS * length;
  for (int64_t i = 0; i < length; i++)
    roots[i] = sqrt(kr_element_mass((int)molecule->numbers[i / 3]));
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
