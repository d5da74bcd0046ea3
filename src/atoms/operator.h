/* The operator that sums a kernel over pairs of atoms of the same element. Its samples are the
 * whole records of atoms/structure.h. */
#pragma once

#include "atoms/basis.h"

/* Collective. NULL on failure; release it with kr_free. The basis is borrowed. Without gradients,
 * every sample has its value as its one row. */
kr_operator *kr_atomic_operator(kr_context *context, kr_kernel kernel, const kr_basis *basis,
                                const kr_sharded *training, bool has_gradients);
