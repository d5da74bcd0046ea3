/* How much each training sample counts. */
#pragma once

#include "data/data.h"

/* Collective. For all samples in the order of the data, on every rank; as are the energies, which
 * are NaN where a sample has none. */
bool kr_read_weights(kr_context *context, const kr_data *data, const kr_options *options,
                     const double *energies, double *weights);
