/* Checking that forces and stresses are the derivatives of the energies: in sign, in unit, and in
 * the order of their components. A small model is fitted to one, and predicts the other. */
#pragma once

#include "model/model.h"

/* Collective, as are all. Fails on a clear case of a wrong sign or unit, if the model fits forces.
 */
bool kr_check_forces(kr_context *context, const kr_data *data, const kr_spec *spec,
                     const kr_model *model);

/* Whether the data's forces clearly are minus the gradient of the model's label. */
bool kr_forces_match_label(kr_context *context, const kr_data *data, const kr_spec *spec,
                           const kr_model *model);

/* The same for its virials. Components that stand in another order are no failure: `order` then
 * says which to put in order, or to leave out, and a warning tells of it. */
bool kr_check_virials(kr_context *context, const kr_data *data, const kr_spec *spec,
                      const kr_model *model, kr_tensor_order *order);
