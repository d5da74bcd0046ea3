/* Whether the forces in a file belong to its energies. */
#ifndef KR_TRAIN_CONSISTENCY_H
#define KR_TRAIN_CONSISTENCY_H

#include "model/model.h"

/* Collective. Compares them with the gradient of a small model of the energies alone, and fails on
 * a clear case of the wrong sign or unit. `energies` has NaN for the samples without one. */
bool kr_check_forces(kr_context *context, const kr_data *data, const kr_options *options,
                     const kr_model *model, const double *energies);

#endif
