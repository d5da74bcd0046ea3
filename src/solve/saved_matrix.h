/* A triangle in a file, for any grid with the same block size. Each row of the dataset is one tile.
 * They go by block column, and within one by the grid row that wrote them, so that a rank writes
 * its part of a block column in one piece. */
#pragma once

#include "io/store.h"
#include "linalg/triangle.h"

/* Collective, as are both. The first `columns` columns. */
bool kr_write_tiles(kr_context *context, kr_store *store, const kr_triangle *matrix,
                    int64_t columns);
bool kr_read_tiles(kr_context *context, kr_store *store, kr_triangle *matrix, int64_t columns,
                   int writer_grid_rows);
