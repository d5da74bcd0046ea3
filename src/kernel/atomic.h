/* The operator that sums a kernel over pairs of atoms of the same element. Its samples are the
 * whole records of kernel/structure.h. */
#ifndef KR_KERNEL_ATOMIC_H
#define KR_KERNEL_ATOMIC_H

#include "kernel/basis.h"

/* Collective. NULL on failure; release it with kr_free. The basis is borrowed. Without slopes,
 * every sample has its value as its one row. */
kr_operator *kr_atomic_operator(kr_context *context, kr_kernel kernel, const kr_basis *basis,
                                const kr_spread *training, bool has_slopes);

#endif
