/* The steps of fitting a model with given settings, whatever its kind and form. */
#pragma once

#include "model/records.h"

/* Collective, as are all. A model with everything but its coefficients. Destroy it, and release the
 * targets' pool, also after a failure. */
bool kr_model_prepare(kr_context *context, const kr_data *data, const kr_spec *spec,
                      const json_t *labels, kr_settings settings, kr_model **model,
                      kr_targets *targets);

/* The same for other data, with all that does not depend on the labels taken from `parent`: its
 * scaling, symmetry and kernel. Features that are `muted`, unless that is NULL, count for nothing.
 */
bool kr_model_derive(kr_context *context, const kr_model *parent, const kr_data *data,
                     const kr_spec *spec, const bool *muted, kr_model **model, kr_targets *targets);

/* Sets the model's ridge, and returns its equations. Not collective. */
kr_system kr_model_system(kr_model *model, const kr_targets *targets, double lambda, uint64_t seed);

/* Without fitted energies, sets the constants that forces leave open. The sum of `columns` with
 * these coefficients is what has been learnt. */
bool kr_fit_offset(kr_context *context, kr_model *model, const kr_data *data,
                   const kr_targets *targets, kr_rows columns, const double *coefficients);

/* Completes a model of these data that has its coefficients. */
bool kr_model_finish(kr_context *context, kr_model *model, const kr_data *data,
                     const kr_targets *targets);
