/* Labels with few digits, such as total energies that were once stored as float32. */
#pragma once

#include "model/model.h"

/* Collective. The variance that rounding adds to the model's energies, with a warning; or zero if
 * that is nothing beside their spread. */
double kr_rounding_variance(kr_context *context, const kr_data *data, const kr_model *model,
                            const kr_targets *targets);
