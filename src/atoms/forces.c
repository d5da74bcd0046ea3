/* Between a structure's Cartesian forces and virial, and its rows in atoms/structure.h. */
#include "atoms/parts.h"

#include <string.h>

bool kr_append_structure(kr_context *context, const kr_model *model, const kr_data *data,
                         int64_t index, kr_labelled labels, kr_ragged *records,
                         kr_ragged *gradients) {
  const double *forces = labels.forces, *virial = labels.virial;
  if (!kr_append_bare(context, &model->encoder.representation, data, index, labels.has_energy,
                      forces, virial, records))
    return false;
  double *record = kr_record(records, records->count - 1);
  /* Internal coordinates would mix the unknown components into every row. */
  if (forces && !kr_all_finite(forces, 3 * (int64_t)record[KR_ATOM_COUNT]))
    record[KR_FORCE_ROWS] = 3 * record[KR_ATOM_COUNT];
  kr_structure structure = kr_structure_view(record);
  int64_t length = 3 * structure.sample.atom_count, rows = kr_gradient_rows(&structure);
  double *dofs = kr_allocate(context, length + KR_STRAINS, sizeof *dofs);
  double *gradient = kr_ragged_append(context, gradients, rows);
  if (dofs && gradient) {
    if (forces)
      memcpy(dofs, forces, (size_t)length * sizeof *dofs);
    if (virial)
      kr_tensor_to_strains(virial, dofs + length);
    kr_dofs_to_rows(&structure, dofs, gradient);
    for (int64_t i = 0; i < rows; i++)
      gradient[i] = -gradient[i];
  }
  kr_free(dofs);
  return context->status == KR_OK;
}

void kr_dofs_to_forces(int64_t atoms, const double *dofs, double factor, double *forces,
                       double *virial) {
  for (int64_t i = 0; forces && i < 3 * atoms; i++)
    forces[i] = -factor * dofs[i];
  if (virial)
    kr_strains_to_tensor(dofs + 3 * atoms, virial);
  for (int i = 0; virial && i < 9; i++)
    virial[i] *= -factor;
}

bool kr_structure_forces_from_rows(kr_context *context, const kr_model *model, const kr_data *,
                                   int64_t index, const double *values, double *forces,
                                   double *virial) {
  kr_structure structure = kr_structure_view(kr_record(&model->structures.local, index));
  int64_t atoms = structure.sample.atom_count;
  double *dofs = kr_allocate(context, kr_dof_count(atoms), sizeof *dofs);
  if (!dofs)
    return false;
  kr_rows_to_dofs(&structure, values, dofs);
  /* The rows have been divided by the root of the atoms, and now once more. */
  for (int i = 0; i < KR_STRAINS; i++)
    dofs[3 * atoms + i] *= (double)atoms;
  kr_dofs_to_forces(atoms, dofs, 1, structure.force_rows ? forces : nullptr,
                    structure.strain_rows ? virial : nullptr);
  kr_free(dofs);
  return true;
}
