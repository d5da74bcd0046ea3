/* The operator for energies and forces, on inverse distances.
 *
 * A sample's rows are its energy, if it has one, and then, if it has forces, the energy's gradient
 * in the internal coordinates of data/rigid.h. Its record is those two counts of rows, and its
 * positions in the model's order. */
#pragma once

#include "interface/model.h"

enum { KR_POSITIONS_AT = KR_AFTER_ROW_COUNTS }; /* the place in a record */

/* NULL after a local failure; release it with kr_free. `scale` and the maps are borrowed. */
kr_operator *kr_forces_operator(kr_context *context, kr_kernel kernel, int64_t atoms,
                                const double *scale, kr_feature_maps maps);

enum { KR_FOLDING_SCRATCH = 24 }; /* for each atom */

/* A sample with the coefficients of its rows as one source of molecule/response.h: returns the
 * weight, and fills the point and the direction. `scratch` has room for KR_FOLDING_SCRATCH and a
 * point. */
double kr_forces_fold(const kr_operator *op, const double *record, const double *coefficients,
                      double *point, double *direction, double *scratch);
