/* The tile of K between two blocks of kernel/atomic_block.h. */
#ifndef KR_KERNEL_ATOMIC_TILE_H
#define KR_KERNEL_ATOMIC_TILE_H

#include "kernel/atomic_block.h"

/* In doubles. */
int64_t kr_atomic_tile_scratch(const kr_basis *basis);

void kr_atomic_tile(const kr_basis *basis, kr_kernel kernel, const kr_atomic_block *rows,
                    const kr_atomic_block *columns, double *tile, int64_t stride, double *scratch);

#endif
