/* The tile of K between two blocks of atoms/block.h. */
#pragma once

#include "atoms/block.h"

/* In doubles. */
int64_t kr_atomic_tile_scratch(const kr_basis *basis);

void kr_atomic_tile(const kr_basis *basis, kr_kernel kernel, const kr_atomic_block *rows,
                    const kr_atomic_block *columns, double *tile, int64_t stride, double *scratch);
