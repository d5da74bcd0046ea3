#include "table/precomputed.h"

#include <string.h>

/* A block is its number of records in a cache line, and then the records. */
enum { HEAD = 8 };

typedef struct {
  kr_operator base;
  int64_t length;
} precomputed_operator;

static int64_t length_of(const kr_operator *self) {
  return ((const precomputed_operator *)self)->length;
}

static int64_t packed_size(const kr_operator *self, const kr_piece *pieces, int64_t count) {
  (void)pieces;
  return kr_round_up(HEAD + count * length_of(self), HEAD);
}

static void pack(const kr_operator *self, const kr_piece *pieces, int64_t count, double *block,
                 double *scratch) {
  (void)scratch;
  block[0] = (double)count;
  for (int64_t i = 0; i < count; i++)
    memcpy(block + HEAD + i * length_of(self), pieces[i].record,
           (size_t)length_of(self) * sizeof *block);
}

static void fill(const kr_operator *self, const void *row_block, const void *column_block,
                 double *tile, int64_t stride, double *scratch) {
  (void)scratch;
  const double *rows = row_block, *columns = column_block;
  int64_t length = length_of(self);
  for (int64_t i = 0; i < (int64_t)rows[0]; i++)
    for (int64_t j = 0; j < (int64_t)columns[0]; j++) {
      const double *row = rows + HEAD + i * length, *column = columns + HEAD + j * length;
      tile[i + j * stride] = column[length - 1] > 0 ? row[(int64_t)column[length - 1] - 1]
                                                    : column[(int64_t)row[length - 1] - 1];
    }
}

kr_operator *kr_precomputed_operator(kr_context *context, kr_kernel kernel, int64_t width) {
  precomputed_operator *self = kr_allocate(context, 1, sizeof *self);
  double entry = 200 + (double)width / 20; /* whole rows travel for each strip of columns */
  if (self)
    *self = (precomputed_operator){{.packed_size = packed_size,
                                    .pack = pack,
                                    .fill = fill,
                                    .tiles = kr_tiles_for(kr_simd_level()),
                                    .kernel = kernel,
                                    .cost = {entry, entry, (double)width + 1, 1, 0}},
                                   width + 1};
  return (kr_operator *)self;
}
