/* The inner loops. kernel/simd/tiles.c is built for several instruction sets. */
#ifndef KR_KERNEL_TILES_H
#define KR_KERNEL_TILES_H

#include "kernel/packed.h"
#include "kernel/response.h"

/* to[i] += sum over j of T[i, j] from[j], or the same with T transposed. */
typedef struct {
  const double *from;
  double *to;
} kr_flow;

typedef struct {
  const char *name;
  /* The kernel between two packed blocks, column-major. Maps beyond the identity need blocks that
   * are not expanded. */
  void (*kernel)(kr_kernel kernel, kr_feature_maps maps, const kr_packed *rows,
                 const kr_packed *columns, double *tile, int64_t stride);
  /* Turns values of the metric into the kernel's slopes there. Their number is a multiple of 8. */
  void (*slopes)(kr_kernel kernel, int64_t count, double *distances);
  /* One vector through a tile and, unless `back.from` is NULL, one through its transpose. */
  void (*apply)(const double *tile, int64_t stride, int64_t rows, int64_t columns, kr_flow forth,
                kr_flow back);
  /* Overwrites the sums of the response. */
  void (*respond)(const kr_source_space *space, const double *query, const double *sources,
                  int64_t panels, kr_response *response);
  /* entries[8 i + j]: what place j of a response gives along the directed source i of a panel. */
  void (*project)(int64_t width, const double *panel, const kr_response *response, double *entries);
} kr_tiles;

/* The widest that the processor runs, but no wider than the variable KERNRIDGE_SIMD names. */
const kr_tiles *kr_tiles_best(void);

/* All that the processor runs, from the narrowest; NULL past the last. */
const kr_tiles *kr_tiles_available(int index);

#endif
