/* Checking that forces and stresses are the derivatives of the energies: in sign, in unit, and in
 * the order of their components. A small model is fitted to one, and predicts the other. */
#ifndef KR_TRAIN_CONSISTENCY_H
#define KR_TRAIN_CONSISTENCY_H

#include "model/model.h"

/* Collective, as are both. Fails on a clear case, in what this model is to fit. */
bool kr_check_derivatives(kr_context *context, const kr_data *data, const kr_options *options,
                          const kr_model *model);

/* Whether the data's forces clearly are minus the gradient of the model's label. */
bool kr_forces_match_label(kr_context *context, const kr_data *data, const kr_options *options,
                           const kr_model *model);

#endif
