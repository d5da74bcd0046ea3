/* Between structures with Cartesian forces, and the records and rows of kernel/forces.h.  Local,
 * unless it says otherwise. */
#ifndef KR_MODEL_GEOMETRY_H
#define KR_MODEL_GEOMETRY_H

#include "model/model.h"

/* Appends the record of this rank's sample `index`. Unless `gradients` is NULL, appends there the
 * values of its force rows, which are none if `forces` is NULL. */
bool kr_append_geometry(kr_context *context, const kr_model *model, const kr_data *data,
                        int64_t index, bool has_energy, const double *forces, kr_ragged *records,
                        kr_ragged *gradients);

/* The forces that these values of the sample's force rows stand for. */
bool kr_forces_from_rows(kr_context *context, const kr_model *model, const kr_data *data,
                         int64_t index, const double *values, double *forces);

/* Collective. Fills zeros, for all the model's rows, as kr_targets has its `components`. */
void kr_count_components(const kr_context *context, const kr_model *model, double *components);

#endif
