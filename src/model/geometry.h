/* Between structures with Cartesian forces and virials, and the records and rows of their operator.
 * Local, unless it says otherwise. */
#ifndef KR_MODEL_GEOMETRY_H
#define KR_MODEL_GEOMETRY_H

#include "model/model.h"

/* Appends the record of this rank's sample `index`: that of kernel/forces.h, or a bare one of
 * kernel/structure.h. Unless `gradients` is NULL, appends there the values of its other rows. The
 * forces and the virial may each be NULL. A force that is NaN gives a row that is. */
bool kr_append_geometry(kr_context *context, const kr_model *model, const kr_data *data,
                        int64_t index, bool has_energy, const double *forces, const double *virial,
                        kr_ragged *records, kr_ragged *gradients);

/* What these values of those rows of a training sample stand for. Sets only what it has rows for.
 */
bool kr_forces_from_rows(kr_context *context, const kr_model *model, const kr_data *data,
                         int64_t index, const double *values, double *forces, double *virial);

/* The forces and the virial that a gradient by a structure's moves is, times `factor`. Either may
 * be NULL. */
void kr_moves_to_forces(int64_t atoms, const double *moves, double factor, double *forces,
                        double *virial);

/* Collective. Fills zeros, for all the model's rows, as kr_targets has its `components`. */
void kr_count_components(const kr_context *context, const kr_model *model, double *components);

#endif
