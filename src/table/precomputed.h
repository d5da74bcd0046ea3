/* The operator for a kernel matrix that the user computed. A record is a sample's kernel with each
 * of `width` training samples, and then its own number among them, from 1; a query's is negative.
 */
#pragma once

#include "kernel/operator.h"

/* NULL after a local failure; release it with kr_free. */
kr_operator *kr_precomputed_operator(kr_context *context, kr_kernel kernel, int64_t width);
